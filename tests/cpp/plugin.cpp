#include <tensorrill/op.h>

#include <algorithm>
#include <numeric>

namespace tensorrill {
namespace {

void sum_and_copies(KernelContext& c) {
  const std::span<const float> x = c.input<float>(0);
  c.allocate_output(0, {});
  c.output<float>(0)[0] = std::accumulate(x.begin(), x.end(), c.attr<float>("from"));
  for (int i = 1; i < c.num_outputs(); ++i) {
    c.allocate_output(i, Shape(c.input_dims(0)));
    std::ranges::copy(x, c.output<float>(i).begin());
  }
}

}  // namespace
}  // namespace tensorrill

TENSORRILL_PLUGIN(ops) {
  ops.push_back({.signature = "SumAndCopies2D(x: float32) -> (sum: float32, copies: count * float32)",
                 .attrs = "from: float = 0; count: int >= 1",
                 .kernel = tensorrill::sum_and_copies});
}
