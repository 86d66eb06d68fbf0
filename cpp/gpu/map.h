#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"

// Each is a functor of kernels/functors.h, and has the name of its op. The first kind is inlined.
// clang-format off
#define TENSORRILL_COMMON_MAP_OPS(X) \
  X(Identity) X(Add) X(Sub) X(Mul) X(Div) X(SquaredDifference) X(Maximum) X(Minimum) X(ClipByValue) X(Select) \
  X(Neg) X(Abs) X(Square) X(Sqrt) X(Rsqrt) X(Exp) X(Log) X(Tanh) X(Sigmoid) X(Floor) X(Relu) X(Relu6) \
  X(LeakyRelu) X(ReluGrad) X(TanhGrad) X(SigmoidGrad) X(Less) X(LessEqual) X(Greater) X(GreaterEqual)
#define TENSORRILL_RARE_MAP_OPS(X) \
  X(Pow) X(Mod) X(FloorDiv) X(FloorMod) X(DivNoNan) X(MulNoNan) X(Xlogy) X(Xdivy) X(Atan2) X(Sign) X(Reciprocal) \
  X(Ceil) X(Round) X(Expm1) X(Log1p) X(Sin) X(Cos) X(Tan) X(Asin) X(Acos) X(Atan) X(Sinh) X(Cosh) X(Asinh) \
  X(Acosh) X(Atanh) X(Erf) X(Erfc) X(Lgamma) X(Digamma) X(Elu) X(Selu) X(Softplus) X(Softsign) \
  X(ReciprocalGrad) X(SqrtGrad) X(RsqrtGrad) X(Relu6Grad) X(LeakyReluGrad) X(EluGrad) X(SeluGrad) \
  X(SoftplusGrad) X(SoftsignGrad) X(Equal) X(NotEqual) X(IsNan) X(IsInf) X(IsFinite) X(IsZero)
// clang-format on
#define TENSORRILL_MAP_OPS(X) TENSORRILL_COMMON_MAP_OPS(X) TENSORRILL_RARE_MAP_OPS(X)

namespace tensorrill::core::gpu {

enum class MapOp : uint8_t {
#define TENSORRILL_ENTRY(name) k##name,
  TENSORRILL_MAP_OPS(TENSORRILL_ENTRY)
#undef TENSORRILL_ENTRY
};

// A chain of element-wise ops. It computes in float64 if an operand or the result has that type, else in
// float32, with a bool as 0 or 1.
// Arrays: each operand that is not a constant, then the result, which may be an operand of its own shape.
struct Map {
  static constexpr int kMaxOperands = 16;
  static constexpr int kMaxInstructions = 24;

  struct Operand {
    DType dtype;
    Shape shape;  // Broadcasts to the result's.
    std::optional<double> constant = {};
  };

  struct Instruction {
    MapOp op;
    SmallVector<int, 3> operands;  // From `Map::operands.size()` on, the results of earlier instructions.
    float parameter = 0;           // The op's float attribute, if it has one.
  };

  DType dtype;  // Of the result, which is the last instruction's.
  Shape shape;
  std::vector<Operand> operands;
  std::vector<Instruction> instructions;
};

}  // namespace tensorrill::core::gpu
