#include "kernels/gpu/indices.h"

namespace tensorrill::core {
namespace {

using Kind = gpu::Softmax::Kind;

gpu::Softmax over_rows(const PrepareContext& c, Kind kind) {
  return {kind, c.input_dtype(0), c.input_shape(0).outer_size(), c.input_shape(0).back()};
}

template <Kind kKind>
Step prepare_softmax(PrepareContext& c) {
  c.allow_in_place(0);
  return launch_on_inputs(c, over_rows(c, kKind), {0});
}

Step prepare_dense_loss(PrepareContext& c) {
  if (c.input_shape(0) != c.output_shape(1) || c.input_shape(1) != c.output_shape(1))
    return prepare_on_host(c);
  return launch_on_inputs(c, over_rows(c, Kind::kDenseLoss), {0, 1}, /*outputs=*/2);
}

Step prepare_sparse_loss(PrepareContext& c) {
  ScratchPlan<> scratch(c);
  return [labels = UploadedIndices(c, scratch, 1), launch = Launcher(c, over_rows(c, Kind::kSparseLoss)),
          classes = c.input_shape(0).back()](const StepContext& s) {
    const auto read = [&](const StepContext& host) { return read_labels(host, classes); };
    launch({s.input(0), labels.upload(s, read), s.output(0), s.output(1)});
  };
}

}  // namespace

void add_gpu_softmax_kernels(KernelTable& table) {
  table.add("Softmax", unless_empty<prepare_softmax<Kind::kPlain>>);
  table.add("LogSoftmax", unless_empty<prepare_softmax<Kind::kLog>>);
  table.add("SoftmaxCrossEntropyWithLogits", unless_empty<prepare_dense_loss>);
  table.add("SparseSoftmaxCrossEntropyWithLogits", unless_empty<prepare_sparse_loss>);
}

}  // namespace tensorrill::core
