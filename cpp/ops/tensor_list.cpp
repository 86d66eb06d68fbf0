// The lists in which TensorFlow 2's loops collect values. An op that changes one gives a new list.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// The first list is made afresh in each run, since those that follow from it share its memory.
constexpr OpDef maker(std::string_view signature, void (*infer)(InferContext&) = infer_scalar) {
  return {.signature = signature,
          .attrs = "element_dtype: type; shape_type: index",
          .infer = infer,
          .flags = kStateful | kUsesContainer};
}

void infer_from_tensor(InferContext& c) {
  const Shape whole = c.input_with_rank_at_least(0, 1);
  c.set_output_handle(0, {.shape = whole.has_rank() ? whole.slice(1) : whole});
}

void infer_item(InferContext& c) {
  if (const HandleInfo* list = c.input_handle(0)) c.set_output(0, list->shape);
}

void infer_first_is_list(InferContext& c) { c.set_output(0, {}); }

constexpr std::string_view kElements = "element_dtype: type";

constexpr OpDef kOps[] = {
    maker("EmptyTensorList(element_shape: shape_type, max_num_elements: int32) -> (handle: variant)"),
    maker("TensorListReserve(element_shape: shape_type, num_elements: int32) -> (handle: variant)"),
    maker(
        "TensorListFromTensor(tensor: element_dtype, element_shape: shape_type) -> (output_handle: variant)",
        infer_from_tensor),
    maker("TensorListScatterV2(tensor: element_dtype, indices: int32, element_shape: shape_type, "
          "num_elements: int32) -> "
          "(output_handle: variant)"),
    {.signature =
         "TensorListScatterIntoExistingList(input_handle: variant, tensor: element_dtype, indices: int32) -> "
         "(output_handle: variant)",
     .attrs = kElements,
     .infer = infer_scalar},
    {.signature = "TensorListSetItem(input_handle: variant, index: int32, item: element_dtype) -> "
                  "(output_handle: variant)",
     .attrs = "element_dtype: type; resize_if_index_out_of_bounds: bool = false",
     .infer = infer_scalar},
    {.signature =
         "TensorListPushBack(input_handle: variant, tensor: element_dtype) -> (output_handle: variant)",
     .attrs = kElements,
     .infer = infer_scalar},
    {.signature = "TensorListPopBack(input_handle: variant, element_shape: int32) -> (output_handle: "
                  "variant, tensor: element_dtype)",
     .attrs = kElements,
     .infer = infer_first_is_list},
    {.signature = "TensorListResize(input_handle: variant, size: int32) -> (output_handle: variant)",
     .infer = infer_scalar},
    {.signature = "TensorListLength(input_handle: variant) -> (length: int32)", .infer = infer_scalar},
    {.signature = "TensorListElementShape(input_handle: variant) -> (element_shape: shape_type)",
     .attrs = "shape_type: index"},
    {.signature = "TensorListGetItem(input_handle: variant, index: int32, element_shape: int32) -> (item: "
                  "element_dtype)",
     .attrs = kElements,
     .infer = infer_item},
    {.signature = "TensorListStack(input_handle: variant, element_shape: int32) -> (tensor: element_dtype)",
     .attrs = "element_dtype: type; num_elements: int = -1"},
    {.signature = "TensorListGather(input_handle: variant, indices: int32, element_shape: int32) -> (values: "
                  "element_dtype)",
     .attrs = kElements},
    {.signature =
         "TensorListConcatV2(input_handle: variant, element_shape: shape_type, leading_dims: int64) -> "
         "(tensor: element_dtype, lengths: int64)",
     .attrs = "element_dtype: type; shape_type: index"},
};

}  // namespace

void add_tensor_list_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
