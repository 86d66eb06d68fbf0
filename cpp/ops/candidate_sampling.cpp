// Ops that draw the classes against which a sampled loss compares the true ones.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

Shape true_classes(const InferContext& c) {
  const Shape shape = c.input_with_rank(0, 2);
  const int64_t num_true = c.attr<int64_t>("num_true");
  if (c.running() && shape[1] != num_true) {
    fail(Code::kInvalidArgument, "true_classes must have num_true columns, expected: {} was: {}", num_true,
         shape[1]);
  }
  return {shape[0], num_true};
}

void infer_sampler(InferContext& c) {
  const Shape sampled = {c.attr<int64_t>("num_sampled")};
  c.set_output(0, sampled);
  c.set_output(1, true_classes(c));
  c.set_output(2, sampled);
}

void infer_accidental_hits(InferContext& c) {
  true_classes(c);
  c.input_with_rank(1, 1);
  for (int i = 0; i < 3; ++i) c.set_output(i, {kUnknown});
}

#define TENSORRILL_SAMPLER(name, more_attrs)                                       \
  {.signature = name                                                               \
   "CandidateSampler(true_classes: int64) -> (sampled_candidates: int64, "         \
   "true_expected_count: float32, sampled_expected_count: float32)",               \
   .attrs = "num_true: int >= 1; num_sampled: int >= 1; unique: bool; " more_attrs \
            "seed: int = 0; "                                                      \
            "seed2: int = 0",                                                      \
   .infer = infer_sampler,                                                         \
   .flags = kStateful}

constexpr OpDef kOps[] = {
    TENSORRILL_SAMPLER("All", ""),
    TENSORRILL_SAMPLER("Uniform", "range_max: int >= 1; "),
    TENSORRILL_SAMPLER("LogUniform", "range_max: int >= 1; "),
    TENSORRILL_SAMPLER("LearnedUnigram", "range_max: int >= 1; "),
    TENSORRILL_SAMPLER("ThreadUnsafeUnigram", "range_max: int >= 1; "),
    TENSORRILL_SAMPLER("FixedUnigram",
                       "range_max: int >= 1; vocab_file: string = ''; distortion: float = 1.0; "
                       "num_reserved_ids: int = 0; num_shards: int >= 1 = 1; shard: int >= 0 = 0; "
                       "unigrams: list(float) = []; "),
    {.signature = "ComputeAccidentalHits(true_classes: int64, sampled_candidates: int64) -> "
                  "(indices: int32, ids: int64, weights: float32)",
     .attrs = "num_true: int; seed: int = 0; seed2: int = 0",
     .infer = infer_accidental_hits},
};

}  // namespace

void add_candidate_sampling_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
