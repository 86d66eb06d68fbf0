#include "graph/infer_context.h"
#include "ops/window.h"

namespace tensorrill {
namespace {

// Checks that inputs [1, end) are vectors with an element for each channel, and returns the count of those.
int64_t infer_per_channel(InferContext& c, int end) {
  ImageShape image = ImageShape::of(c.input_with_rank(0, 4), channels_first(c));
  for (int i = 1; i < end; ++i) image.channels = merge(image.channels, c.input_with_rank(i, 1)[0]);
  c.set_output(0, image.as_shape(channels_first(c)));
  return image.channels;
}

void infer_fused_batch_norm(InferContext& c) {
  if (c.attr_or("exponential_avg_factor", 1.0F) != 1 && c.attr<bool>("is_training") && c.running()) {
    fail(Code::kUnimplemented, "The attribute exponential_avg_factor is not supported");
  }
  const int64_t channels = infer_per_channel(c, c.attr<bool>("is_training") ? 3 : 5);
  for (int i = 1; i < 5; ++i) c.set_output(i, {channels});
  if (c.num_outputs() == 6 && c.running()) c.set_output(5, {});
}

void infer_global_normalization(InferContext& c) { infer_per_channel(c, 5); }

void infer_lrn(InferContext& c) {
  if (c.attr<int64_t>("depth_radius") < 0) fail(Code::kInvalidArgument, "depth_radius must not be negative");
  c.set_output(0, c.input_with_rank(0, 4));
}

constexpr std::string_view kMixedPrecisionAttrs =
    "T: float16 | bfloat16 | float32; U: float32; epsilon: float = 0.0001; "
    "data_format: 'NHWC' | 'NCHW' = 'NHWC'; is_training: bool = true";

constexpr OpDef kOps[] = {
    {.signature = "FusedBatchNorm(x: T, scale: T, offset: T, mean: T, variance: T) -> "
                  "(y: T, batch_mean: T, batch_variance: T, reserve_space_1: T, reserve_space_2: T)",
     .attrs = "T: float32; epsilon: float = 0.0001; data_format: 'NHWC' | 'NCHW' = 'NHWC'; is_training: bool "
              "= true",
     .infer = infer_fused_batch_norm},
    {.signature = "FusedBatchNormV2(x: T, scale: U, offset: U, mean: U, variance: U) -> "
                  "(y: T, batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U)",
     .attrs = kMixedPrecisionAttrs,
     .infer = infer_fused_batch_norm},
    {.signature = "FusedBatchNormV3(x: T, scale: U, offset: U, mean: U, variance: U) -> "
                  "(y: T, batch_mean: U, batch_variance: U, reserve_space_1: U, reserve_space_2: U, "
                  "reserve_space_3: U)",
     .attrs = kMixedPrecisionAttrs,
     .infer = infer_fused_batch_norm},
    {.signature = "BatchNormWithGlobalNormalization(t: T, m: T, v: T, beta: T, gamma: T) -> (result: T)",
     .attrs = "T: floating; variance_epsilon: float; scale_after_normalization: bool",
     .infer = infer_global_normalization,
     .removed_in = 9},
    {.signature = "LRN(input: T) -> (output: T)",
     .attrs = "depth_radius: int = 5; bias: float = 1.0; alpha: float = 1.0; beta: float = 0.5; "
              "T: float16 | bfloat16 | float32 = float32",
     .infer = infer_lrn},
};

}  // namespace

void add_normalization_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
