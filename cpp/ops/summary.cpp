// Ops that give a serialized `Summary`.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_scalars(InferContext& c) {
  if (c.running() && c.input_shape(0) != c.input_shape(1) &&
      (c.input_shape(0).size() != 1 || c.input_shape(1).size() != 1))
    fail(Code::kInvalidArgument, "tags and values not the same shape: {} != {}", c.input_shape(0),
         c.input_shape(1));
  infer_scalar(c);
}

// Every input but the second is a scalar.
void infer_tagged(InferContext& c) {
  for (int i = 0; i < c.num_inputs() && c.running(); ++i) {
    if (i != 1 && c.input_shape(i).size() != 1)
      fail(Code::kInvalidArgument, "{} must be a scalar, but has shape {}", c.op().inputs[i].name,
           c.input_shape(i));
  }
  infer_scalar(c);
}

constexpr OpDef kOps[] = {
    {.signature = "ScalarSummary(tags: string, values: T) -> (summary: string)",
     .attrs = "T: real",
     .infer = infer_scalars},
    {.signature = "HistogramSummary(tag: string, values: T) -> (summary: string)",
     .attrs = "T: real = float32",
     .infer = infer_tagged},
    {.signature =
         "TensorSummaryV2(tag: string, tensor: T, serialized_summary_metadata: string) -> (summary: string)",
     .attrs = "T: number | quantized | bool | string",
     .infer = infer_tagged},
    {.signature = "AudioSummaryV2(tag: string, tensor: float32, sample_rate: float32) -> (summary: string)",
     .attrs = "max_outputs: int >= 1 = 3",
     .infer = infer_tagged},
    {.signature = "MergeSummary(inputs: N * string) -> (summary: string)",
     .attrs = "N: int >= 1",
     .infer = infer_scalar},
    // The host adds its kernel.
    {.signature = "ImageSummary(tag: string, tensor: T) -> (summary: string)",
     .attrs = "max_images: int >= 1 = 3; T: uint8 | floating = float32; bad_color: tensor = [255, 0, 0, 255]",
     .infer = infer_tagged},
};

}  // namespace

void add_summary_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
