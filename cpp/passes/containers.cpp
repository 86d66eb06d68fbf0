#include "passes/containers.h"

namespace tensorrill::core {
namespace {

void set_handle(PlanNode& node, const HandleInfo& handle) {
  node.outputs[0].handle = std::make_shared<const HandleInfo>(handle);
}

int64_t fixed_size(const PlanNode& node, std::span<const ValueInfo* const> inputs) {
  if (!node.is("TensorArrayV3") || node.attrs->get<bool>("dynamic_size")) return kUnknown;
  const Tensor& size = inputs[0]->value;
  return size && size.size() == 1 && size.as_int() >= 0 ? size.as_int() : kUnknown;
}

ValueInfo row_of(const ValueInfo& whole, bool keeps_axis) {
  if (whole.shape.rank() < 1) return {.dtype = whole.dtype};
  const Shape rest = whole.shape.slice(1);
  return {.dtype = whole.dtype, .shape = keeps_axis ? concatenate({kUnknown}, rest) : rest};
}

}  // namespace

bool widen(ValueInfo& known, const ValueInfo& other) {
  const ValueInfo before = known;
  known.shape = most_specific_common(known.shape, other.shape);
  if (known.value && !(other.value && known.value.has_same_contents(other.value))) known.value = {};
  if (known.handle && !(other.handle && *known.handle == *other.handle)) known.handle = {};
  return known.shape != before.shape || known.handle != before.handle || (before.value && !known.value);
}

bool Containers::visit(PlanNode& node, std::span<const ValueInfo* const> inputs) {
  if (node.is("TensorArrayV3") || node.is("StackV2") || node.is("Stack")) {
    HandleInfo made = node.outputs[0].handle ? *node.outputs[0].handle : HandleInfo();
    made.container = node.origin;
    made.size = fixed_size(node, inputs);
    set_handle(node, made);
    return false;
  }
  const HandleInfo* handle = inputs[0]->handle.get();
  if (node.is("TensorArrayWriteV3")) return note_write(handle, *inputs[2]);
  if (node.is("TensorArrayScatterV3")) return note_write(handle, row_of(*inputs[2], /*keeps_axis=*/false));
  if (node.is("TensorArraySplitV3")) return note_write(handle, row_of(*inputs[1], /*keeps_axis=*/true));
  if (node.op->name.starts_with("StackPush")) return note_write(handle, *inputs[1]);
  if (handle == nullptr || node.outputs.empty()) return false;

  ValueInfo& output = node.outputs[0];
  if (node.is("TensorArrayGradV3")) {
    HandleInfo gradient = *handle;
    gradient.is_gradient = gradient.may_give_zeros = true;
    set_handle(node, gradient);
  } else if (node.is("TensorArraySizeV3") && handle->size != kUnknown) {
    output = ValueInfo::of(Tensor::scalar(static_cast<int32_t>(handle->size)));
  }
  const ValueInfo* elements = elements_of(handle);
  if (elements == nullptr || elements->dtype != output.dtype || handle->shape.is_defined()) return false;
  if (node.is("TensorArrayGatherV3") && inputs[1]->shape.rank() == 1 && !output.shape.is_defined()) {
    output.shape = concatenate(inputs[1]->shape, elements->shape);
  } else if (node.is("TensorArrayReadV3") || node.op->name.starts_with("StackPop")) {
    output.shape = elements->shape;
    if (!handle->may_give_zeros) output = *elements;
  }
  return false;
}

bool Containers::note_write(const HandleInfo* handle, const ValueInfo& element) {
  if (handle == nullptr || handle->container == nullptr) return !std::exchange(has_lost_track_, true);
  if (handle->is_gradient) return false;  // Its elements have the shapes of the other's.
  const ValueInfo written = {
      .dtype = element.dtype, .shape = element.shape, .value = element.value, .handle = element.handle};
  // A read that came before the first write was told nothing.
  return widen(elements_.try_emplace(handle->container, written).first->second, written);
}

const ValueInfo* Containers::elements_of(const HandleInfo* handle) const {
  const auto found = elements_.find(handle->container);
  return has_lost_track_ || found == elements_.end() ? nullptr : &found->second;
}

}  // namespace tensorrill::core
