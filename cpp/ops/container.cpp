// TensorArrays, and the stacks in which TensorFlow's gradient loops keep their history.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// As in TensorFlow, whose handles once were a pair of names.
Shape handle_shape() { return {2}; }

Shape element_shape(const InferContext& c) {
  const HandleInfo* handle = c.input_handle(0);
  return handle != nullptr ? handle->shape : Shape::unknown();
}

// Every op on an array takes a flow last, a scalar that only orders it.
void check_flow(const InferContext& c) { c.input_with_rank(c.num_inputs() - 1, 0); }

void infer_array(InferContext& c) {
  c.input_with_rank(0, 0);
  const auto& shape = c.attr<Shape>("element_shape");
  const bool may_give_zeros = shape.is_defined() || c.attr<bool>("identical_element_shapes");
  c.set_output_handle(0, {.dtype = c.attr<DType>("dtype"), .shape = shape, .may_give_zeros = may_give_zeros},
                      handle_shape());
  c.set_output(1, {});
}

void infer_gradient_array(InferContext& c) {
  check_flow(c);
  c.set_output_handle(0, {.shape = element_shape(c)}, handle_shape());
  c.set_output(1, {});
}

void infer_flow(InferContext& c) {
  check_flow(c);
  c.set_output(0, {});
}

void infer_write(InferContext& c) {
  c.input_with_rank(1, 0);
  if (!c.running()) merge(element_shape(c), c.input_shape(2));
  infer_flow(c);
}

void infer_read(InferContext& c) {
  c.input_with_rank(1, 0);
  check_flow(c);
  c.set_output(0, element_shape(c));
}

void infer_gather(InferContext& c) {
  check_flow(c);
  const Shape element = merge(element_shape(c), c.attr<Shape>("element_shape"));
  // TensorFlow leaves the count open, and a loop variable that starts from here may rely on that.
  const Shape count = c.input_with_rank(1, 1);
  c.set_output(0, concatenate(c.running() ? count : Shape{kUnknown}, element));
}

void infer_scatter(InferContext& c) {
  const int64_t count = c.input_with_rank(1, 1)[0];
  const Shape value = c.input_with_rank_at_least(2, 1);
  if (value.has_rank() && !compatible(count, value[0])) {
    fail(Code::kInvalidArgument, "Expected len(indices) == values.shape[0], but saw: {} vs. {}", count,
         value[0]);
  }
  infer_flow(c);
}

void infer_concat(InferContext& c) {
  check_flow(c);
  c.set_output(1, {kUnknown});
}

void infer_split(InferContext& c) {
  c.input_with_rank_at_least(1, 1);
  c.input_with_rank(2, 1);
  infer_flow(c);
}

void infer_stack(InferContext& c) {
  if (c.num_inputs() > 0) c.input_with_rank(0, 0);
  c.set_output(0, handle_shape());
}

void infer_push(InferContext& c) { c.set_output(0, c.input_shape(1)); }

constexpr OpDef on_container(std::string_view signature, std::string_view attrs = {},
                             void (*infer)(InferContext&) = nullptr) {
  return {.signature = signature, .attrs = attrs, .infer = infer, .flags = kStateful | kUsesContainer};
}

constexpr std::string_view kStackAttrs = "elem_type: type; stack_name: string = ''";
constexpr std::string_view kPushAttrs = "T: type; swap_memory: bool = false";

constexpr OpDef kOps[] = {
    on_container("TensorArrayV3(size: int32) -> (handle: resource, flow: float32)",
                 "dtype: type; element_shape: shape = unknown; dynamic_size: bool = false; "
                 "clear_after_read: bool = true; identical_element_shapes: bool = false; "
                 "tensor_array_name: string = ''",
                 infer_array),
    on_container(
        "TensorArrayGradV3(handle: resource, flow_in: float32) -> (grad_handle: resource, flow_out: float32)",
        "source: string", infer_gradient_array),
    on_container("TensorArrayWriteV3(handle: resource, index: int32, value: T, flow_in: float32) -> "
                 "(flow_out: float32)",
                 "T: type", infer_write),
    on_container("TensorArrayReadV3(handle: resource, index: int32, flow_in: float32) -> (value: dtype)",
                 "dtype: type", infer_read),
    on_container("TensorArrayGatherV3(handle: resource, indices: int32, flow_in: float32) -> (value: dtype)",
                 "dtype: type; element_shape: shape = unknown", infer_gather),
    on_container("TensorArrayScatterV3(handle: resource, indices: int32, value: T, flow_in: float32) -> "
                 "(flow_out: float32)",
                 "T: type", infer_scatter),
    on_container("TensorArrayConcatV3(handle: resource, flow_in: float32) -> (value: dtype, lengths: int64)",
                 "dtype: type; element_shape_except0: shape = unknown", infer_concat),
    on_container("TensorArraySplitV3(handle: resource, value: T, lengths: int64, flow_in: float32) -> "
                 "(flow_out: float32)",
                 "T: type", infer_split),
    on_container("TensorArraySizeV3(handle: resource, flow_in: float32) -> (size: int32)", {}, infer_flow),
    on_container("TensorArrayCloseV3(handle: resource) -> ()"),
    on_container("StackV2(max_size: int32) -> (handle: resource)", kStackAttrs, infer_stack),
    on_container("StackPushV2(handle: resource, elem: T) -> (output: T)", kPushAttrs, infer_push),
    on_container("StackPopV2(handle: resource) -> (elem: elem_type)", "elem_type: type"),
    on_container("StackCloseV2(handle: resource) -> ()"),
    // TensorFlow wrote these up to version 1.2.
    on_container("Stack() -> (handle: ref string)", kStackAttrs, infer_stack),
    on_container("StackPush(handle: ref string, elem: T) -> (output: T)", kPushAttrs, infer_push),
    on_container("StackPop(handle: ref string) -> (elem: elem_type)", "elem_type: type"),
    on_container("StackClose(handle: ref string) -> ()"),
};

}  // namespace

void add_container_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
