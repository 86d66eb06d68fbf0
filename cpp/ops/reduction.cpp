// Ops that combine elements along axes.

#include <limits>

#include "graph/infer_context.h"
#include "ops/size_arithmetic.h"

namespace tensorrill::core {
namespace {

void infer_reduction(InferContext& c) {
  const Shape& input = c.input_shape(0);
  const bool keep_dims = c.attr<bool>("keep_dims");
  if (!c.running()) c.input_with_rank_at_most(1, 1);
  const Tensor* axes = c.input_value(1);
  if (!input.has_rank()) return;
  if (axes == nullptr)
    return c.set_output(0, keep_dims ? Shape::unknown_dims(input.rank()) : Shape::unknown());

  SmallVector<bool, 8> is_reduced(input.rank());
  for (const int64_t axis : axes->ints()) {
    if (axis < -input.rank() || axis >= input.rank()) {
      fail(Code::kInvalidArgument,
           c.running() ? "Invalid reduction dimension ({} for input with {} dimension(s)"
                       : "Invalid reduction dimension {} for input with {} dimensions.",
           axis, input.rank());
    }
    is_reduced[normalize_axis(axis, input.rank())] = true;
  }
  Dims dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (keep_dims || !is_reduced[axis]) dims.push_back(is_reduced[axis] ? 1 : input[axis]);
  }
  c.set_output(0, dims);
  if (c.op().name == "Prod") trace_product(c);
}

void infer_bias_add_grad(InferContext& c) {
  const Shape shape = c.input_with_rank_at_least(0, 2);
  const int channel_axis = c.attr<std::string>("data_format") == "NCHW" ? 1 : shape.rank() - 1;
  c.set_output(0, {shape.has_rank() ? shape[channel_axis] : kUnknown});
}

void infer_arg_extreme(InferContext& c) {
  Shape shape = c.input_shape(0);
  c.input_with_rank(1, 0);
  if (!shape.has_rank()) return;
  if (shape.rank() <= 1 && !c.running()) return c.set_output(0, {});
  const std::optional<int64_t> given = c.input_int(1);
  if (!given) return c.set_output(0, Shape::unknown_dims(shape.rank() - 1));
  if (*given < -shape.rank() || *given >= shape.rank()) {
    fail(Code::kInvalidArgument, "Expected dimension in the range [{}, {}), but got {}", -shape.rank(),
         shape.rank(), *given);
  }
  const int axis = normalize_axis(*given, shape.rank());
  if (c.running() && shape[axis] == 0) {
    fail(Code::kInvalidArgument, "Reduction axis {} is empty in shape {}", *given, shape);
  }
  if (c.output_dtype(0) == DType::kInt32 && shape[axis] > std::numeric_limits<int32_t>::max()) {
    fail(Code::kInvalidArgument, "Axis {} of shape {} is too long for int32 indices", *given, shape);
  }
  shape.dims().erase(axis);
  c.set_output(0, shape);
}

void infer_scan(InferContext& c) {
  if (c.running()) {
    const int rank = c.input_shape(0).rank();
    c.input_with_rank(1, 0);
    if (const int64_t axis = c.input_int(1).value_or(0); axis < -rank || axis >= rank) {
      fail(Code::kInvalidArgument, "ScanOp: Expected scan axis in the range [{}, {}), but got {}", -rank,
           rank, axis);
    }
  }
  infer_same_as_input(c);
}

constexpr std::string_view kOfNumbers = "keep_dims: bool = false; T: number; Tidx: index = int32";
constexpr std::string_view kOfReals = "keep_dims: bool = false; T: real; Tidx: index = int32";
constexpr std::string_view kOfBools = "keep_dims: bool = false; Tidx: index = int32";
constexpr std::string_view kArgAttrs = "T: real | bool; Tidx: index = int32; output_type: index = int64";
constexpr std::string_view kScanAttrs =
    "exclusive: bool = false; reverse: bool = false; T: number; Tidx: index = int32";

constexpr OpDef kOps[] = {
    {.signature = "ReduceJoin(inputs: string, reduction_indices: int32) -> (output: string)",
     .attrs = "keep_dims: bool = false; separator: string = ''",
     .infer = infer_reduction},
    {"Sum(input: T, reduction_indices: Tidx) -> (output: T)", kOfNumbers, infer_reduction},
    {"Mean(input: T, reduction_indices: Tidx) -> (output: T)", kOfNumbers, infer_reduction},
    {"Prod(input: T, reduction_indices: Tidx) -> (output: T)", kOfNumbers, infer_reduction},
    {"Max(input: T, reduction_indices: Tidx) -> (output: T)", kOfReals, infer_reduction},
    {"Min(input: T, reduction_indices: Tidx) -> (output: T)", kOfReals, infer_reduction},
    {"All(input: bool, reduction_indices: Tidx) -> (output: bool)", kOfBools, infer_reduction},
    {"Any(input: bool, reduction_indices: Tidx) -> (output: bool)", kOfBools, infer_reduction},
    {"BiasAddGrad(out_backprop: T) -> (output: T)", "T: number; data_format: 'NHWC' | 'NCHW' = 'NHWC'",
     infer_bias_add_grad},
    {"ArgMax(input: T, dimension: Tidx) -> (output: output_type)", kArgAttrs, infer_arg_extreme},
    {"ArgMin(input: T, dimension: Tidx) -> (output: output_type)", kArgAttrs, infer_arg_extreme},
    {"Cumsum(x: T, axis: Tidx) -> (out: T)", kScanAttrs, infer_scan},
    {"Cumprod(x: T, axis: Tidx) -> (out: T)", kScanAttrs, infer_scan},
    {"CumulativeLogsumexp(x: T, axis: Tidx) -> (out: T)",
     "exclusive: bool = false; reverse: bool = false; T: floating; Tidx: index = int32", infer_scan},
};

}  // namespace

void add_reduction_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
