// Element-wise kernels. One op or many, each is a chain that one routine interprets.

#include "kernels/gpu/math.h"

#include <cmath>
#include <unordered_map>

#include "kernels/geometry.h"
#include "kernels/gpu/launcher.h"

namespace tensorrill::core {
namespace {

using gpu::MapOp;

const std::unordered_map<std::string_view, MapOp>& map_ops() {
  using enum MapOp;
  static const auto* const ops =
      new std::unordered_map<std::string_view, MapOp>{{"AddV2", kAdd},
                                                      {"AddN", kAdd},
                                                      {"AccumulateNV2", kAdd},
                                                      {"BiasAdd", kAdd},
                                                      {"BiasAddV1", kAdd},
                                                      {"RealDiv", kDiv},
                                                      {"TruncateDiv", kDiv},
                                                      {"TruncateMod", kMod},
                                                      {"Inv", kReciprocal},
                                                      {"InvGrad", kReciprocalGrad},
                                                      {"Rint", kRound},
                                                      {"SelectV2", kSelect},
                                                      {"LogicalAnd", kMul},
                                                      {"LogicalOr", kMaximum},
                                                      {"LogicalNot", kIsZero},
                                                      {"Cast", kIdentity},
                                                      {"BroadcastTo", kIdentity},
#define TENSORRILL_ENTRY(name) {#name, k##name},
                                                      TENSORRILL_MAP_OPS(TENSORRILL_ENTRY)
#undef TENSORRILL_ENTRY
  };
  return *ops;
}

// Builds the routine that writes output 0. Each function returns a value for later instructions to read.
class Chain {
 public:
  using Values = SmallVector<int, 3>;

  explicit Chain(const PrepareContext& c) : c_(c), map_{c.output_dtype(0), c.output_shape(0), {}, {}} {}

  int input(int i, const Shape& shape) {
    if (const Tensor* value = c_.constant(i); value != nullptr && value->size() == 1) {
      return operand({value->dtype(), {}, value->as_double()});
    }
    arrays_.push_back(i);
    return operand({c_.input_dtype(i), shape});
  }
  int constant(double value) { return operand({map_.dtype, {}, value}); }
  // What the output holds already.
  int output() {
    arrays_.push_back(kOutput);
    return operand({map_.dtype, map_.shape});
  }

  int apply(MapOp op, Values operands, float parameter = 0) {
    map_.instructions.push_back({op, std::move(operands), parameter});
    return -static_cast<int>(map_.instructions.size());  // Until the number of operands is known.
  }

  int apply(std::string_view name, const Attrs& attrs, const Values& operands) {
    const MapOp op = map_ops().at(name);
    if (op == MapOp::kIdentity || (op == MapOp::kAdd && operands.size() == 1)) {
      return apply(MapOp::kIdentity, {operands[0]});
    }
    if (op == MapOp::kAdd) {
      int sum = operands[0];
      for (size_t i = 1; i < operands.size(); ++i) sum = apply(op, {sum, operands[i]});
      return sum;
    }
    const auto* alpha = attrs.find<float>("alpha");
    return apply(op, operands, alpha != nullptr ? *alpha : 0);
  }

  Step finish() {
    if (map_.instructions.empty()) return {};
    for (gpu::Map::Instruction& instruction : map_.instructions) {
      for (int& value : instruction.operands) {
        if (value < 0) value = static_cast<int>(map_.operands.size()) - value - 1;
      }
    }
    return [launch = Launcher(c_, map_), inputs = arrays_](const StepContext& s) {
      SmallVector<const void*, 8> arrays;
      for (const int i : inputs) arrays.push_back(i == kOutput ? s.output(0) : s.input(i));
      arrays.push_back(s.output(0));
      launch(arrays);
    };
  }

 private:
  static constexpr int kOutput = -1;

  int operand(gpu::Map::Operand operand) {
    map_.operands.push_back(std::move(operand));
    return static_cast<int>(map_.operands.size()) - 1;
  }

  const PrepareContext& c_;
  gpu::Map map_;
  SmallVector<int, 8> arrays_;
};

Step prepare_elementwise(PrepareContext& c) {
  // Equal may compare shapes that conflict, and the CPU's kernel names what Cast refuses.
  const bool conflicts = c.attrs().find<bool>("incompatible_shape_error") != nullptr &&
                         !broadcast(c.input_shape(0), c.input_shape(1));
  if (conflicts || c.attr_or("Truncate", false)) return prepare_on_host(c);
  const std::optional<Column> column = column_operand(c);
  Chain chain(c);
  Chain::Values operands;
  for (int i = 0; i < c.num_inputs(); ++i) {
    operands.push_back(chain.input(i, column && column->input == i ? column->shape : c.input_shape(i)));
  }
  chain.apply(c.op().name, c.attrs(), operands);
  allow_overwriting_inputs(c);
  return chain.finish();
}

Step prepare_add_n(PrepareContext& c) {
  if (c.num_inputs() == 1) return prepare_view(c);
  if (c.num_inputs() <= gpu::Map::kMaxOperands) return prepare_elementwise(c);
  std::vector<Step> parts;
  for (int next = 0; next < c.num_inputs();) {
    Chain chain(c);
    Chain::Values terms;
    if (next > 0) terms.push_back(chain.output());
    for (; next < c.num_inputs() && terms.size() < gpu::Map::kMaxOperands; ++next) {
      terms.push_back(chain.input(next, c.input_shape(next)));
    }
    chain.apply(c.op().name, c.attrs(), terms);
    parts.push_back(chain.finish());
  }
  return [parts = std::move(parts)](const StepContext& s) {
    for (const Step& part : parts) part(s);
  };
}

Step prepare_fused(PrepareContext& c) {
  Chain chain(c);
  std::vector<int> values(c.num_inputs());
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (!is_integer(c.input_dtype(i)))
      values[i] = chain.input(i, c.input_shape(i));  // Not BroadcastTo's shape.
  }
  for (const Instruction& instruction : c.instructions()) {
    Chain::Values operands;
    for (const int operand : instruction.operands) operands.push_back(values[operand]);
    values.push_back(chain.apply(instruction.op->name, *instruction.attrs, operands));
  }
  allow_overwriting_inputs(c);
  return chain.finish();
}

}  // namespace

Step prepare_epilogue(PrepareContext& c) {
  const Epilogue& epilogue = c.epilogue();
  const Shape& shape = c.output_shape(0);
  Chain chain(c);
  int value = chain.output();
  if (epilogue.scale >= 0)
    value = chain.apply(MapOp::kMul, {value, chain.input(epilogue.scale, {shape.back()})});
  if (epilogue.bias >= 0)
    value = chain.apply(MapOp::kAdd, {value, chain.input(epilogue.bias, {shape.back()})});
  if (epilogue.residual >= 0)
    value = chain.apply(MapOp::kAdd, {value, chain.input(epilogue.residual, shape)});
  if (epilogue.negative_slope) chain.apply(MapOp::kLeakyRelu, {value}, *epilogue.negative_slope);
  if (std::isfinite(epilogue.low)) {
    chain.apply(MapOp::kClipByValue, {value, chain.constant(epilogue.low), chain.constant(epilogue.high)});
  }
  return chain.finish();
}

void add_gpu_math_kernels(KernelTable& table) {
  for (const auto& [op, _] : map_ops()) {
    // Identity and BroadcastTo have better kernels when they are not part of a chain.
    if (table.find(op) == nullptr) table.add({op}, unless_empty<prepare_elementwise>, has_only_gpu_dtypes);
  }
  table.add({"AddN", "AccumulateNV2"}, unless_empty<prepare_add_n>);
  table.add("_Fused", prepare_fused);
}

}  // namespace tensorrill::core
