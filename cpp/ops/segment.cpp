// Ops that combine rows into the rows of a result that their indices name.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void check_updates(const Shape& indices, const Shape& updates, const Shape& target) {
  if (indices.rank() == 0 || target.rank() == 0) {
    fail(Code::kInvalidArgument, "Indices and output must be at least 1-D, but their shapes are {} and {}",
         indices, target);
  }
  if (!indices.has_rank() || !target.has_rank() || indices.back() == kUnknown) return;
  if (indices.back() > target.rank() ||
      !compatible(updates, concatenate(indices.slice(0, indices.rank() - 1),
                                       target.slice(static_cast<int>(indices.back()))))) {
    fail(Code::kInvalidArgument,
         "Must have updates.shape = indices.shape[:-1] + shape[indices.shape[-1]:], got updates {}, indices "
         "{} and shape {}",
         updates, indices, target);
  }
}

void infer_scatter_nd(InferContext& c) {
  c.input_with_rank(2, 1);
  const Shape shape = c.input_as_shape(2);
  check_updates(c.input_shape(0), c.input_shape(1), shape);
  c.set_output(0, shape);
}

void infer_tensor_scatter(InferContext& c) {
  check_updates(c.input_shape(1), c.input_shape(2), c.input_shape(0));
  c.set_output(0, c.input_shape(0));
}

int64_t segment_count(const InferContext& c, int input) {
  if (input >= c.num_inputs()) return kUnknown;
  c.input_with_rank(input, 0);
  const std::optional<int64_t> count = c.input_int(input);
  if (count && *count < 0)
    fail(Code::kInvalidArgument, "num_segments must not be negative, but is {}", *count);
  return count.value_or(kUnknown);
}

void infer_unsorted_segment(InferContext& c) {
  const int64_t count = segment_count(c, 2);
  const Shape& ids = c.input_shape(1);
  const Shape data = c.input_with_rank_at_least(0, ids.rank());
  if (!data.has_rank() || !ids.has_rank()) return;
  merge(data.slice(0, ids.rank()), ids);
  c.set_output(0, concatenate({count}, data.slice(ids.rank())));
}

// With three inputs or more, the ids belong to the rows that input 1 picks.
void infer_sorted_segment(InferContext& c) {
  Shape shape = c.input_with_rank_at_least(0, 1);
  const int64_t length = c.input_with_rank(1, 1)[0];
  if (c.num_inputs() > 2) {
    merge(length, c.input_with_rank(2, 1)[0]);
  } else if (c.running() && length != shape[0]) {
    fail(Code::kInvalidArgument, "segment_ids should be the same size as dimension 0 of input: {} vs. {}",
         length, shape[0]);
  }
  const int64_t count = segment_count(c, 3);
  if (!shape.has_rank()) return;
  shape[0] = count;
  c.set_output(0, std::move(shape));
}

void infer_sparse_segment_grad(InferContext& c) {
  Shape shape = c.input_with_rank_at_least(0, 1);
  merge(c.input_with_rank(1, 1), c.input_with_rank(2, 1));
  const int64_t rows = segment_count(c, 3);
  if (!shape.has_rank()) return;
  shape[0] = rows;
  c.set_output(0, std::move(shape));
}

#define TENSORRILL_TENSOR_SCATTER(name)                                                           \
  {.signature = "TensorScatter" name "(tensor: T, indices: Tindices, updates: T) -> (output: T)", \
   .attrs = kScatterAttrs,                                                                        \
   .infer = infer_tensor_scatter}
#define TENSORRILL_SORTED(name, types)                                            \
  {.signature = "Segment" name "(data: T, segment_ids: Tindices) -> (output: T)", \
   .attrs = "T: " types "; Tindices: index",                                      \
   .infer = infer_sorted_segment}
#define TENSORRILL_UNSORTED(name, types)                                                                     \
  {.signature =                                                                                              \
       "UnsortedSegment" name "(data: T, segment_ids: Tindices, num_segments: Tnumsegments) -> (output: T)", \
   .attrs = "T: " types "; Tindices: index; Tnumsegments: index = int32",                                    \
   .infer = infer_unsorted_segment}
#define TENSORRILL_SPARSE(name, types, more_inputs, more_attrs)                                            \
  {.signature = "SparseSegment" name "(data: T, indices: Tidx, segment_ids: Tsegmentids" more_inputs       \
                ") -> (output: T)",                                                                        \
   .attrs = "T: " types                                                                                    \
            "; Tidx: index = int32; Tsegmentids: index = int32; sparse_gradient: bool = false" more_attrs, \
   .infer = infer_sorted_segment}
#define TENSORRILL_BOTH_SPARSE(name, types)                                            \
  TENSORRILL_SPARSE(name, types, "", ""),                                              \
      TENSORRILL_SPARSE(name "WithNumSegments", types, ", num_segments: Tnumsegments", \
                        "; Tnumsegments: index = int32")
#define TENSORRILL_SPARSE_GRAD(name)                                                                         \
  {.signature = "SparseSegment" name                                                                         \
                "Grad(grad: T, indices: Tidx, segment_ids: Tsegmentids, output_dim0: int32) -> (output: T)", \
   .attrs = "T: floating; Tidx: index = int32; Tsegmentids: index = int32",                                  \
   .infer = infer_sparse_segment_grad}

constexpr std::string_view kScatterAttrs =
    "T: type; Tindices: index; bad_indices_policy: '' | 'DEFAULT' | 'ERROR' = ''";

constexpr OpDef kOps[] = {
    {.signature = "ScatterNd(indices: Tindices, updates: T, shape: Tindices) -> (output: T)",
     .attrs = kScatterAttrs,
     .infer = infer_scatter_nd},
    TENSORRILL_TENSOR_SCATTER("Update"),
    TENSORRILL_TENSOR_SCATTER("Add"),
    TENSORRILL_TENSOR_SCATTER("Sub"),
    TENSORRILL_SORTED("Sum", "number"),
    TENSORRILL_SORTED("Prod", "number"),
    TENSORRILL_SORTED("Mean", "real"),
    TENSORRILL_SORTED("Min", "real"),
    TENSORRILL_SORTED("Max", "real"),
    TENSORRILL_UNSORTED("Sum", "number"),
    TENSORRILL_UNSORTED("Prod", "number"),
    TENSORRILL_UNSORTED("Min", "real"),
    TENSORRILL_UNSORTED("Max", "real"),
    TENSORRILL_BOTH_SPARSE("Sum", "real"),
    TENSORRILL_BOTH_SPARSE("Mean", "floating"),
    TENSORRILL_BOTH_SPARSE("SqrtN", "floating"),
    TENSORRILL_SPARSE_GRAD("Mean"),
    TENSORRILL_SPARSE_GRAD("SqrtN"),
};

#undef TENSORRILL_TENSOR_SCATTER
#undef TENSORRILL_SORTED
#undef TENSORRILL_UNSORTED
#undef TENSORRILL_SPARSE
#undef TENSORRILL_BOTH_SPARSE
#undef TENSORRILL_SPARSE_GRAD

}  // namespace

void add_segment_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
