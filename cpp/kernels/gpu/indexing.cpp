// Gathers and scatters. The host checks the indices, so a bad one fails as on the CPU and writes nothing.

#include <limits>

#include "kernels/geometry.h"
#include "kernels/gpu/indices.h"

namespace tensorrill::core {
namespace {

using Kind = gpu::Scatter::Kind;

Step prepare_gather(PrepareContext& c) {
  const Gathering g(c);
  const Launcher launch(c, gpu::Gather{c.input_dtype(0), g.entries, g.tables, g.limit, g.picks, g.width});
  ScratchPlan<> scratch(c);
  return [=, indices = UploadedIndices(c, scratch, 1)](const StepContext& s) {
    const auto read = [&](const StepContext& host) {
      return read_indices_below(host, 1, g.limit, "indices");
    };
    launch({s.input(0), indices.upload(s, read), s.output(0)});
  };
}

Step prepare_gather_nd(PrepareContext& c) {
  const Shape& params = c.input_shape(0);
  const int64_t limit = params.size(0, static_cast<int>(c.input_shape(1).back()));
  const Launcher launch(
      c, gpu::Gather{c.input_dtype(0), 1, 1, limit, c.input_shape(1).outer_size(), params.size() / limit});
  ScratchPlan<> scratch(c);
  return [=, indices = UploadedIndices(c, scratch, 1)](const StepContext& s) {
    const auto read = [&](const StepContext& host) { return read_coordinates(host, 1, params); };
    launch({s.input(0), indices.upload(s, read), s.output(0)});
  };
}

Step prepare_one_hot(PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  const int axis = normalize_axis(c.attr<int64_t>("axis"), shape.rank());
  const Launcher launch(c, gpu::OneHot{c.output_dtype(0), shape.size(0, axis), shape[axis],
                                       shape.size(axis + 1, shape.rank())});
  ScratchPlan<> scratch(c);
  return [=, indices = UploadedIndices(c, scratch, 0)](const StepContext& s) {
    const auto read = [](const StepContext& host) { return read_indices(host, 0); };
    launch({indices.upload(s, read), s.input(2), s.input(3), s.output(0)});
  };
}

double neutral_element(Kind kind, DType dtype) {
  const double largest =
      dtype == DType::kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  if (kind == Kind::kMin || kind == Kind::kMax) return kind == Kind::kMin ? largest : -largest;
  return kind == Kind::kMul ? 1 : 0;
}

template <Kind kKind>
Step prepare_unsorted(PrepareContext& c) {
  const DType dtype = c.output_dtype(0);
  const Shape& shape = c.output_shape(0);
  const Launcher fill(c, filling(dtype, shape.size(), neutral_element(kKind, dtype)));
  const Launcher scatter(c, gpu::Scatter{kKind, dtype, c.input_shape(1).size(), shape.size() / shape[0]});
  ScratchPlan<> scratch(c);
  return [=, ids = UploadedIndices(c, scratch, 1)](const StepContext& s) {
    const auto read = [&](const StepContext& host) { return read_segment_ids(host, shape[0]); };
    fill({s.output(0)});
    scatter({ids.upload_routes(s, read), s.input(0), s.output(0)});
  };
}

// Starts from the input `kBase`, or from zeros if that is negative.
template <Kind kKind, int kBase, int kIndices, int kUpdates>
Step prepare_scatter(PrepareContext& c) {
  const DType dtype = c.output_dtype(0);
  const Shape& shape = c.output_shape(0);
  const int64_t rows = c.input_shape(kIndices).outer_size();
  const Launcher start(
      c, kBase < 0 ? filling(dtype, shape.size(), 0) : gpu::Copy{dtype, {shape.size()}, {1}, {1}});
  const Launcher scatter(c, gpu::Scatter{kKind, dtype, rows, c.input_shape(kUpdates).size() / rows});
  ScratchPlan<> scratch(c);
  return [=, indices = UploadedIndices(c, scratch, kIndices)](const StepContext& s) {
    const auto read = [&](const StepContext& host) { return read_coordinates(host, kIndices, shape); };
    kBase < 0 ? start({s.output(0)}) : start({s.input(kBase), s.output(0)});
    scatter({indices.upload_routes(s, read), s.input(kUpdates), s.output(0)});
  };
}

}  // namespace

void add_gpu_indexing_kernels(KernelTable& table) {
  using enum Kind;
  // A table on the host stays there.
  for (const char* op : {"Gather", "GatherV2"}) {
    table.add(op, {.prepare = unless_empty<prepare_gather>, .follows_input = true});
  }
  table.add("GatherNd", {.prepare = unless_empty<prepare_gather_nd>, .follows_input = true});
  table.add("OneHot", unless_empty<prepare_one_hot>);
  table.add("UnsortedSegmentSum", {unless_empty<prepare_unsorted<kAdd>>, has_gpu_floats});
  table.add("UnsortedSegmentProd", unless_empty<prepare_unsorted<kMul>>);
  table.add("UnsortedSegmentMin", unless_empty<prepare_unsorted<kMin>>);
  table.add("UnsortedSegmentMax", unless_empty<prepare_unsorted<kMax>>);
  table.add("ScatterNd", {unless_empty<prepare_scatter<kAdd, -1, 0, 1>>, has_gpu_floats});
  table.add("TensorScatterUpdate", {unless_empty<prepare_scatter<kAssign, 0, 1, 2>>, has_gpu_floats});
  table.add("TensorScatterAdd", {unless_empty<prepare_scatter<kAdd, 0, 1, 2>>, has_gpu_floats});
  table.add("TensorScatterSub", {unless_empty<prepare_scatter<kSub, 0, 1, 2>>, has_gpu_floats});
}

}  // namespace tensorrill::core
