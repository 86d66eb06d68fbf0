// Ops that take a box out of a tensor.

#include "ops/slice.h"

#include <algorithm>
#include <bit>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

constexpr int kMaxSliceEntries = 63;  // Each has a bit in the masks.

// One `begin:end:step`. An absent bound reaches to the edge.
struct Interval {
  std::optional<int64_t> begin;
  std::optional<int64_t> end;
  int64_t step = 1;
};

void add_axis(ResolvedSlice& slice, int64_t start, int64_t step, int64_t count) {
  slice.starts.push_back(start);
  slice.steps.push_back(step);
  slice.counts.push_back(count);
}

void add_interval(ResolvedSlice& slice, const Interval& interval, int64_t dim) {
  int64_t start = 0;
  int64_t count = kUnknown;
  if (dim != kUnknown) {
    const int64_t step = interval.step;
    const int64_t low = step > 0 ? 0 : -1;
    const int64_t high = low + dim;
    const auto place = [&](std::optional<int64_t> bound, int64_t edge) {
      return bound ? std::clamp(*bound < 0 ? *bound + dim : *bound, low, high) : edge;
    };
    start = place(interval.begin, step > 0 ? low : high);
    const int64_t distance = place(interval.end, step > 0 ? high : low) - start;
    const bool is_empty = step > 0 ? distance <= 0 : distance >= 0;
    count = is_empty ? 0 : (distance - (step > 0 ? 1 : -1)) / step + 1;
  }
  add_axis(slice, start, interval.step, count);
  slice.shape.dims().push_back(count);
}

void add_index(ResolvedSlice& slice, int64_t index, int64_t step, int64_t dim) {
  if (step < 0) fail(Code::kInvalidArgument, "only stride 1 allowed on non-range indexing.");
  add_axis(slice, dim == kUnknown ? 0 : checked_index(index, dim, static_cast<int>(slice.counts.size())), 1,
           1);
}

void trace_slice(InferContext& c, int64_t start, int64_t step, int64_t count) {
  const std::optional<PartialInts> ints = c.trace_ints(0);
  if (!ints) return;
  PartialInts taken;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = start + i * step;
    if (position < 0 || position >= std::ssize(*ints)) return;
    taken.push_back((*ints)[position]);
  }
  c.set_output_ints(0, std::move(taken));
}

void infer_strided_slice(InferContext& c) {
  merge(merge(c.input_with_rank(1, 1), c.input_with_rank(2, 1)), c.input_with_rank(3, 1));
  const bool needs_bounds = !c.running() || !only_indexes(c.attrs(), c.input_shape(3)[0]);
  const Tensor* begin = needs_bounds ? c.input_value(1) : nullptr;
  const Tensor* end = needs_bounds ? c.input_value(2) : nullptr;
  const Tensor* strides = c.input_value(3);
  const Shape& input = c.input_shape(0);
  if (strides == nullptr || !input.has_rank()) return;
  const ResolvedSlice slice = resolve_strided_slice(input, c.attrs(), begin, end, *strides);
  c.set_output(0, slice.shape);
  if (begin != nullptr && end != nullptr && input.rank() == 1 && slice.shape.rank() <= 1) {
    trace_slice(c, slice.starts[0], slice.steps[0], slice.counts[0]);
  }
}

void infer_strided_slice_grad(InferContext& c) {
  c.input_with_rank(0, 1);
  merge(merge(c.input_with_rank(1, 1), c.input_with_rank(2, 1)), c.input_with_rank(3, 1));
  const Shape whole = c.input_as_shape(0);
  c.set_output(0, whole);
  if (!c.running()) return;
  const Shape part =
      resolve_strided_slice(whole, c.attrs(), c.input_value(1), c.input_value(2), *c.input_value(3)).shape;
  if (part != c.input_shape(4))
    fail(Code::kInvalidArgument, "shape of dy was {} instead of {}", c.input_shape(4), part);
}

int64_t slice_length(const InferContext& c, int axis, std::optional<int64_t> begin, int64_t size,
                     int64_t dim) {
  if (size < -1) fail(Code::kInvalidArgument, "Expected size[{}] to be at least -1, but got {}", axis, size);
  if (!begin || dim == kUnknown) return size;
  if (*begin < 0 || (*begin > dim && (c.running() || size == -1))) {
    fail(Code::kInvalidArgument, "Expected begin[{}] in [0, {}], but got {}", axis, dim, *begin);
  }
  if (c.running() && size > dim - *begin) {
    fail(Code::kInvalidArgument, "Expected size[{}] in [0, {}], but got {}", axis, dim - *begin, size);
  }
  return size == -1 ? dim - *begin : size;
}

void infer_slice(InferContext& c) {
  int64_t rank = merge(c.input_with_rank(1, 1), c.input_with_rank(2, 1))[0];
  if (rank == kUnknown) rank = c.input_shape(0).rank();
  if (rank > Shape::kMaxRank) fail(Code::kInvalidArgument, "Too many dimensions in tensor: {}", rank);
  const PartialInts begin = c.input_ints(1).value_or(PartialInts(std::max<int64_t>(rank, 0)));
  const PartialInts sizes = c.input_ints(2).value_or(PartialInts(begin.size()));
  if (rank == kUnknown) return;
  Shape shape = c.input_with_rank(0, static_cast<int>(rank));
  for (int axis = 0; axis < rank; ++axis) {
    const std::optional<int64_t>& size = sizes[axis];
    shape[axis] = size ? slice_length(c, axis, begin[axis], *size, shape[axis]) : kUnknown;
  }
  c.set_output(0, shape);
  if (rank == 1) trace_slice(c, begin[0].value_or(-1), 1, shape[0]);
}

constexpr OpDef kOps[] = {
    {.signature = "Slice(input: T, begin: Index, size: Index) -> (output: T)",
     .attrs = "T: type; Index: index",
     .infer = infer_slice},
    {.signature = "StridedSlice(input: T, begin: Index, end: Index, strides: Index) -> (output: T)",
     .attrs = kStridedSliceAttrs,
     .infer = infer_strided_slice},
    {.signature =
         "StridedSliceGrad(shape: Index, begin: Index, end: Index, strides: Index, dy: T) -> (output: T)",
     .attrs = kStridedSliceAttrs,
     .infer = infer_strided_slice_grad},
};

}  // namespace

int64_t checked_index(int64_t index, int64_t dim, int axis) {
  if (index < -dim || index >= dim)
    fail(Code::kInvalidArgument, "slice index {} of dimension {} out of bounds.", index, axis);
  return index < 0 ? index + dim : index;
}

bool only_indexes(const Attrs& attrs, int64_t entries) {
  const auto mask = [&](std::string_view name) { return static_cast<uint64_t>(attrs.get<int64_t>(name)); };
  const uint64_t settled = mask("shrink_axis_mask") | mask("ellipsis_mask") | mask("new_axis_mask") |
                           (mask("begin_mask") & mask("end_mask"));
  return std::countr_one(settled) >= entries;
}

ResolvedSlice resolve_strided_slice(const Shape& input, const Attrs& attrs, const Tensor* begin,
                                    const Tensor* end, const Tensor& strides) {
  if (strides.size() > kMaxSliceEntries)
    fail(Code::kInvalidArgument, "A slice cannot have {} entries", strides.size());
  const auto entries = static_cast<int>(strides.size());
  const auto mask = [&](std::string_view name) {
    return static_cast<uint64_t>(attrs.get<int64_t>(name)) & ((uint64_t{1} << entries) - 1);
  };
  const uint64_t ellipses = mask("ellipsis_mask");
  if (std::popcount(ellipses) > 1)
    fail(Code::kInvalidArgument, "Multiple ellipses in slice spec not allowed");
  const uint64_t new_axes = mask("new_axis_mask") & ~ellipses;
  const uint64_t open_begins = mask("begin_mask");
  const uint64_t open_ends = mask("end_mask");
  const uint64_t indices = mask("shrink_axis_mask");
  const int untouched = input.rank() - (entries - std::popcount(ellipses | new_axes));
  if (untouched < 0) {
    fail(Code::kInvalidArgument, "Index out of range using input dim {}; input has only {} dims",
         input.rank(), input.rank());
  }

  const bool has_bounds = begin != nullptr && end != nullptr;
  const std::vector<int64_t> steps = strides.ints();
  const std::vector<int64_t> begins = has_bounds ? begin->ints() : std::vector<int64_t>(entries);
  const std::vector<int64_t> ends = has_bounds ? end->ints() : begins;
  ResolvedSlice slice;
  const auto next_dim = [&] { return input.dims()[slice.counts.size()]; };
  const auto keep_untouched = [&] {
    for (int i = 0; i < untouched; ++i) add_interval(slice, {}, next_dim());
  };
  for (int i = 0; i < entries; ++i) {
    const auto in = [i](uint64_t bits) { return (bits >> i & 1) != 0; };
    if (in(ellipses)) {
      keep_untouched();
    } else if (in(new_axes)) {
      slice.shape.dims().push_back(1);
    } else if (steps[i] == 0) {
      fail(Code::kInvalidArgument, "strides[{}] must be non-zero", slice.counts.size());
    } else if (in(indices)) {
      slice.indexed.push_back({i, static_cast<int>(slice.counts.size())});
      add_index(slice, begins[i], steps[i], has_bounds ? next_dim() : kUnknown);
    } else {
      Interval interval{.begin = begins[i], .end = ends[i], .step = steps[i]};
      if (in(open_begins)) interval.begin.reset();
      if (in(open_ends)) interval.end.reset();
      add_interval(slice, interval, has_bounds || in(open_begins & open_ends) ? next_dim() : kUnknown);
    }
  }
  if (ellipses == 0) keep_untouched();
  return slice;
}

void add_slice_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
