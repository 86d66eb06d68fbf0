// Ops that round floats to the levels of a quantized type, so that training can allow for the error.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// The inputs are `kTensors` tensors of one shape, and then the range, unless attributes give that.
template <int kTensors, bool kPerChannel = false>
void infer_fake_quant(InferContext& c) {
  if (const int64_t bits = c.attr<int64_t>("num_bits"); c.running() && (bits < 2 || bits > 16)) {
    fail(Code::kInvalidArgument, "num_bits must be between 2 and 16, inclusive, but is {}", bits);
  }
  const Shape shape = merge(c.input_with_rank_at_least(0, kPerChannel ? 1 : 0), c.input_shape(kTensors - 1));
  c.set_output(0, shape);
  if (c.num_inputs() == kTensors) {
    const float low = c.attr<float>("min");
    const float high = c.attr<float>("max");
    if (c.running() && !(low < high)) {
      fail(Code::kInvalidArgument, "min has to be smaller than max, was: {} >= {}", low, high);
    }
    return;
  }
  Shape ends = kPerChannel ? Shape{shape.has_rank() ? shape.back() : kUnknown} : Shape();
  for (const int i : {kTensors, kTensors + 1}) ends = merge(ends, c.input_with_rank(i, ends.rank()));
  for (int i = 1; i < c.num_outputs(); ++i) c.set_output(i, ends);
}

constexpr std::string_view kLevels = "num_bits: int = 8; narrow_range: bool = false";
constexpr std::string_view kRangeAndLevels =
    "min: float = -6; max: float = 6; num_bits: int = 8; narrow_range: bool = false";

constexpr OpDef kOps[] = {
    {"FakeQuantWithMinMaxArgs(inputs: float32) -> (outputs: float32)", kRangeAndLevels, infer_fake_quant<1>},
    {"FakeQuantWithMinMaxArgsGradient(gradients: float32, inputs: float32) -> (backprops: float32)",
     kRangeAndLevels, infer_fake_quant<2>},
    {"FakeQuantWithMinMaxVars(inputs: float32, min: float32, max: float32) -> (outputs: float32)", kLevels,
     infer_fake_quant<1>},
    {"FakeQuantWithMinMaxVarsGradient(gradients: float32, inputs: float32, min: float32, max: float32) -> "
     "(backprops_wrt_input: float32, backprop_wrt_min: float32, backprop_wrt_max: float32)",
     kLevels, infer_fake_quant<2>},
    {"FakeQuantWithMinMaxVarsPerChannel(inputs: float32, min: float32, max: float32) -> (outputs: float32)",
     kLevels, infer_fake_quant<1, true>},
    {"FakeQuantWithMinMaxVarsPerChannelGradient(gradients: float32, inputs: float32, min: float32, max: "
     "float32) -> (backprops_wrt_input: float32, backprop_wrt_min: float32, backprop_wrt_max: float32)",
     kLevels, infer_fake_quant<2, true>},
};

}  // namespace

void add_fake_quant_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
