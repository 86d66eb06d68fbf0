// Ops on integers that stand for evenly spaced floats. Two scalars beside each such tensor give its range.

#include "ops/convolution.h"

namespace tensorrill::core {
namespace {

void infer_dequantize(InferContext& c) {
  if (c.attr<int64_t>("axis") == -1) {
    c.input_with_rank(1, 0);
    c.input_with_rank(2, 0);
  }
  infer_same_as_input(c);
}

// The first `tensors` inputs are followed by scalars, and so is the first output.
void check_ranges(InferContext& c, int tensors) {
  for (int i = tensors; i < c.num_inputs(); ++i) c.input_with_rank(i, 0);
  infer_scalar(c);
}

void infer_each(InferContext& c) {
  check_ranges(c, 1);
  infer_same_as_input(c);
}

void infer_range(InferContext& c) { check_ranges(c, 1); }

void infer_convolution(InferContext& c) {
  check_ranges(c, 2);
  const Convolution conv =
      describe_convolution(c, c.input_with_rank(0, 4), c.input_with_rank(1, 4), c.running());
  merge(conv.in_channels, conv.group_depth);
  c.set_output(0, {conv.images, conv.y.output, conv.x.output, conv.out_channels});
}

constexpr OpDef kOps[] = {
    {.signature = "Dequantize(input: T, min_range: float32, max_range: float32) -> (output: dtype)",
     .attrs = "T: quantized; mode: 'MIN_COMBINED' | 'MIN_FIRST' | 'SCALED' = 'MIN_COMBINED'; "
              "narrow_range: bool = false; axis: int = -1; dtype: bfloat16 | float32 = float32",
     .infer = infer_dequantize},
    {.signature = "QuantizeV2(input: float32, min_range: float32, max_range: float32) -> (output: T, "
                  "output_min: float32, output_max: float32)",
     .attrs = "T: quantized; mode: 'MIN_COMBINED' | 'MIN_FIRST' | 'SCALED' = 'MIN_COMBINED'; "
              "round_mode: 'HALF_AWAY_FROM_ZERO' | 'HALF_TO_EVEN' = 'HALF_AWAY_FROM_ZERO'; narrow_range: "
              "bool = false; axis: int = -1; ensure_minimum_range: float = 0.01",
     .infer = infer_each},
    {.signature = "QuantizedConv2D(input: Tinput, filter: Tfilter, min_input: float32, max_input: float32, "
                  "min_filter: float32, max_filter: float32) -> "
                  "(output: out_type, min_output: float32, max_output: float32)",
     .attrs = "Tinput: quint8; Tfilter: quint8; out_type: qint32 = qint32; strides: list(int); padding: "
              "'SAME' | 'VALID'; dilations: list(int) = [1, 1, 1, 1]",
     .infer = infer_convolution},
    {.signature = "QuantizedRelu(features: Tinput, min_features: float32, max_features: float32) -> "
                  "(activations: out_type, min_activations: float32, max_activations: float32)",
     .attrs = "Tinput: quantized; out_type: quantized = quint8",
     .infer = infer_each},
    {.signature = "RequantizationRange(input: Tinput, input_min: float32, input_max: float32) -> "
                  "(output_min: float32, output_max: float32)",
     .attrs = "Tinput: qint32",
     .infer = infer_range},
    {.signature = "Requantize(input: Tinput, input_min: float32, input_max: float32, requested_output_min: "
                  "float32, requested_output_max: float32) -> "
                  "(output: out_type, output_min: float32, output_max: float32)",
     .attrs = "Tinput: qint32; out_type: quint8",
     .infer = infer_each},
};

}  // namespace

void add_quantized_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
