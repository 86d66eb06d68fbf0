#include "kernels/geometry.h"
#include "kernels/gpu/launcher.h"

namespace tensorrill::core {
namespace {

using Kind = gpu::Reduce::Kind;

template <Kind kKind>
Step prepare_reduction(PrepareContext& c) {
  const Shape& shape = c.input_shape(0);
  const auto is_reduced =
      kKind == Kind::kHalfSumOfSquares ? SmallVector<bool, 8>(shape.rank(), true) : reduced_axes(c);
  return launch_on_inputs(c, gpu::Reduce{kKind, c.input_dtype(0), shape, is_reduced, c.output_dtype(0)}, {0});
}

bool searches_gpu_floats(const NodeContext& node, DType /*output*/) {
  return has_gpu_floats(node, node.input_dtype(0));
}

}  // namespace

void add_gpu_reduction_kernels(KernelTable& table) {
  using enum Kind;
  table.add({"Sum", "BiasAddGrad"}, unless_empty<prepare_reduction<kSum>>);
  table.add("Mean", unless_empty<prepare_reduction<kMean>>);
  table.add("Prod", unless_empty<prepare_reduction<kProd>>);
  table.add("L2Loss", unless_empty<prepare_reduction<kHalfSumOfSquares>>);
  table.add({"Min", "All"}, unless_empty<prepare_reduction<kMin>>);
  table.add({"Max", "Any"}, unless_empty<prepare_reduction<kMax>>);
  table.add("ArgMin",
            {unless_empty<prepare_reduction<kArgMin>>, searches_gpu_floats, /*follows_input=*/true});
  table.add("ArgMax",
            {unless_empty<prepare_reduction<kArgMax>>, searches_gpu_floats, /*follows_input=*/true});
}

}  // namespace tensorrill::core
