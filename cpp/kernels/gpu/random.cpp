#include "kernels/gpu/launcher.h"
#include "kernels/random_state.h"

namespace tensorrill::core {
namespace {

using Kind = gpu::Random::Kind;

// The place in the stream is data and not an argument, so that a replayed graph draws new numbers.
template <Kind kKind>
Step prepare_random(PrepareContext& c) {
  const int64_t count = c.output_shape(0).size();
  const Launcher launch(c, gpu::Random{kKind, c.output_dtype(0), count});
  c.request_scratch(sizeof(Philox));
  return [=, stream = RandomStream(c), &gpu = gpu_of(c)](const StepContext& s) {
    const Philox start = stream.reserve(s, count * kBlocksPerElement);
    gpu.upload(&start, s.scratch(), sizeof start);
    launch({s.scratch(), s.output(0)});
  };
}

}  // namespace

void add_gpu_random_kernels(KernelTable& table) {
  table.add({"RandomUniform", "StatelessRandomUniform"}, unless_empty<prepare_random<Kind::kUniform>>);
  table.add({"RandomStandardNormal", "StatelessRandomNormal"}, unless_empty<prepare_random<Kind::kNormal>>);
  table.add({"TruncatedNormal", "StatelessTruncatedNormal"},
            unless_empty<prepare_random<Kind::kTruncatedNormal>>);
}

}  // namespace tensorrill::core
