// Ops that draw from a Philox stream. One whose seeds are both zero picks its own, and a stateless one takes
// its seeds as an input.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_random(InferContext& c) {
  c.input_with_rank(0, 1);
  for (int bound = 1; bound < c.num_inputs(); ++bound) c.input_with_rank(bound, 0);
  c.set_output(0, c.input_as_shape(0));
}

void check_seed(const InferContext& c, int input) { merge(c.input_with_rank(input, 1)[0], 2); }

void infer_stateless(InferContext& c) {
  c.input_with_rank(0, 1);
  check_seed(c, 1);
  for (int bound = 2; bound < c.num_inputs(); ++bound) c.input_with_rank(bound, 0);
  c.set_output(0, c.input_as_shape(0));
}

// Draws a tensor of the given shape for each element of the parameter.
void infer_parameterized(InferContext& c) {
  c.input_with_rank(0, 1);
  c.set_output(0, concatenate(c.input_as_shape(0), c.input_shape(1)));
}

void infer_multinomial(InferContext& c) {
  const Shape logits = c.input_with_rank(0, 2);
  c.input_with_rank(1, 0);
  if (c.num_inputs() > 2) check_seed(c, 2);
  const std::optional<int64_t> samples = c.input_int(1);
  if (samples && *samples < 0) {
    fail(Code::kInvalidArgument, "num_samples should be nonnegative, got {}", *samples);
  }
  if (c.running() && logits[1] == 0) fail(Code::kInvalidArgument, "num_classes should be positive, got 0");
  c.set_output(0, {logits[0], samples.value_or(kUnknown)});
}

constexpr std::string_view kFloatAttrs = "seed: int = 0; seed2: int = 0; dtype: floating; T: index";
constexpr std::string_view kStatelessAttrs =
    "dtype: floating = float32; T: index = int32; Tseed: index = int64";

constexpr OpDef kOps[] = {
    {"RandomUniform(shape: T) -> (output: dtype)", kFloatAttrs, infer_random, kStateful},
    {"RandomStandardNormal(shape: T) -> (output: dtype)", kFloatAttrs, infer_random, kStateful},
    {"TruncatedNormal(shape: T) -> (output: dtype)", kFloatAttrs, infer_random, kStateful},
    {.signature = "RandomUniformInt(shape: T, minval: Tout, maxval: Tout) -> (output: Tout)",
     .attrs = "seed: int = 0; seed2: int = 0; Tout: index; T: index",
     .infer = infer_random,
     .flags = kStateful},
    {.signature = "RandomShuffle(value: T) -> (output: T)",
     .attrs = "seed: int = 0; seed2: int = 0; T: type",
     .infer = infer_same_as_input,
     .flags = kStateful},
    {.signature = "Multinomial(logits: T, num_samples: int32) -> (output: output_dtype)",
     .attrs = "seed: int = 0; seed2: int = 0; T: floating; output_dtype: index = int64",
     .infer = infer_multinomial,
     .flags = kStateful},
    {.signature = "RandomGamma(shape: S, alpha: T) -> (output: T)",
     .attrs = "seed: int = 0; seed2: int = 0; S: index; T: floating",
     .infer = infer_parameterized,
     .flags = kStateful},
    {.signature = "RandomPoissonV2(shape: S, rate: R) -> (output: dtype)",
     .attrs = "seed: int = 0; seed2: int = 0; S: index; R: floating | index = float64; dtype: floating | "
              "index = int64",
     .infer = infer_parameterized,
     .flags = kStateful},
    {"StatelessRandomUniform(shape: T, seed: Tseed) -> (output: dtype)", kStatelessAttrs, infer_stateless},
    {"StatelessRandomNormal(shape: T, seed: Tseed) -> (output: dtype)", kStatelessAttrs, infer_stateless},
    {"StatelessTruncatedNormal(shape: T, seed: Tseed) -> (output: dtype)", kStatelessAttrs, infer_stateless},
    {.signature =
         "StatelessRandomUniformInt(shape: T, seed: Tseed, minval: dtype, maxval: dtype) -> (output: dtype)",
     .attrs = "dtype: index; T: index; Tseed: index = int64",
     .infer = infer_stateless},
    {.signature =
         "StatelessMultinomial(logits: T, num_samples: int32, seed: Tseed) -> (output: output_dtype)",
     .attrs = "T: floating; Tseed: index = int64; output_dtype: index = int64",
     .infer = infer_multinomial},
};

}  // namespace

void add_random_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
