// Which axes a broadcast stretched. The rule gives the values, so there is no kernel.

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_broadcast_gradient_args(InferContext& c) {
  for (const int i : {0, 1}) {
    c.input_with_rank(i, 1);
    c.set_output(i, {kUnknown});
  }
  if (c.input_value(0) == nullptr || c.input_value(1) == nullptr) return;
  const std::array shapes = {c.input_as_shape(0), c.input_as_shape(1)};
  const std::optional<Shape> both = broadcast(shapes[0], shapes[1]);
  if (!both) {
    if (c.running()) fail(Code::kInvalidArgument, "Incompatible shapes: {} vs. {}", shapes[0], shapes[1]);
    return;
  }
  for (const int i : {0, 1}) {
    std::vector<int64_t> axes;
    const int added = both->rank() - shapes[i].rank();
    for (int axis = 0; axis < both->rank() && shapes[0] != shapes[1]; ++axis) {
      if (axis < added || shapes[i][axis - added] == 1) axes.push_back(axis);
    }
    c.set_output_value(i, Tensor::from_ints(c.output_dtype(i), {std::ssize(axes)}, axes));
  }
}

constexpr OpDef kOps[] = {
    {.signature = "BroadcastGradientArgs(s0: T, s1: T) -> (r0: T, r1: T)",
     .attrs = "T: index = int32",
     .infer = infer_broadcast_gradient_args},
};

}  // namespace

void add_broadcast_gradient_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
