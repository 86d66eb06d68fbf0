#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "base/small_vector.h"
#include "graph/op_def.h"

// What the fusion passes hand to kernels. Only float32 is fused.
namespace tensorrill::core {

// Work that a MatMul, BatchMatMul(V2), or NHWC Conv2D or DepthwiseConv2dNative does to its result
// before storing it:  activation(result * scale + bias + residual).
// The operands follow the op's own two inputs; these are their input numbers, or -1.
struct Epilogue {
  int scale = -1;     // One element per index of the output's last axis.
  int bias = -1;      // Likewise.
  int residual = -1;  // As many elements as the output.
  // The activation is a clamp or a leaky slope, never both. NaN stays NaN.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  std::optional<float> negative_slope;
};

// One kElementwise op inside a `_Fused` node. Operands below the node's input count are its inputs, which
// broadcast against the output; operand `input count + k` is the result of instruction k. Every result has
// the output's shape, and the last one is the output.
struct Instruction {
  const Op* op;
  std::shared_ptr<const Attrs> attrs;
  SmallVector<int, 3> operands;
};

struct Fusion {
  Epilogue epilogue;
  std::vector<Instruction> instructions;
};

}  // namespace tensorrill::core
