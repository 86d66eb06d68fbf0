#include <algorithm>
#include <mutex>
#include <set>

#include "api/access.h"
#include "api/attrs.h"
#include "api/boundary.h"
#include "graph/signature.h"
#include "kernels/custom/contexts.h"

namespace tensorrill {
namespace {

using detail::Access;

template <class Ids>
std::vector<Operation> operations(const std::shared_ptr<detail::GraphState>& state, const Ids& ids) {
  std::vector<Operation> found;
  found.reserve(ids.size());
  for (const int id : ids) found.push_back(Access::operation(state, id));
  return found;
}

std::vector<Operation::Argument> describe(std::span<const core::ArgDef> arguments, const core::Attrs& attrs) {
  std::vector<Operation::Argument> described;
  for (const core::ArgDef& each : arguments)
    described.push_back(
        {std::string(each.name), positions_of(each.name, arguments, attrs).count, each.is_ref});
  return described;
}

void check_index(const Operation& operation, std::string_view side, int index, int count) {
  if (index >= 0 && index < count) return;
  refuse(Code::kOutOfRange, "Node '{}' (type: '{}', num of {}s: {}) does not have {} {}", operation.name(),
         operation.type(), side, count, side, index);
}

const core::ValueInfo& info_of(const Output& output) {
  return Access::node_of(output.operation()).outputs[output.index()];
}

}  // namespace

int Operation::id() const noexcept { return Access::node_of(*this).id; }
const std::string& Operation::name() const noexcept { return Access::node_of(*this).name; }
std::string_view Operation::type() const noexcept { return Access::node_of(*this).op->name; }
const std::string& Operation::device() const noexcept { return Access::node_of(*this).device; }
int Operation::num_inputs() const noexcept { return static_cast<int>(Access::node_of(*this).inputs.size()); }
int Operation::num_outputs() const noexcept {
  return static_cast<int>(Access::node_of(*this).outputs.size());
}
Output Operation::output(int index) const { return {*this, index}; }

std::optional<Attr> Operation::attr(std::string_view name) const {
  const core::AttrValue* value = Access::node_of(*this).attrs->find(name);
  if (value == nullptr) return std::nullopt;
  return guarded([&] { return from_core(*value); });
}

Output Operation::input(int index) const {
  check_index(*this, "input", index, num_inputs());
  const core::Output source = Access::node_of(*this).inputs[index];
  const std::lock_guard lock(graph_->mutex);
  return {Access::operation(graph_, source.node), source.index};
}

std::vector<Operation> Operation::control_inputs() const {
  const std::lock_guard lock(graph_->mutex);
  return operations(graph_, Access::node_of(*this).controls);
}

std::vector<Operation> Operation::consumers() const {
  const std::lock_guard lock(graph_->mutex);
  const auto& per_edge = Access::node_of(*this).consumers;
  return operations(graph_, std::set(per_edge.begin(), per_edge.end()));
}

std::vector<Operation::Argument> Operation::input_arguments() const {
  return describe(Access::node_of(*this).op->inputs, *Access::node_of(*this).attrs);
}

std::vector<Operation::Argument> Operation::output_arguments() const {
  return describe(Access::node_of(*this).op->outputs, *Access::node_of(*this).attrs);
}

Output::Output(const Operation& operation, int index) : operation_(operation), index_(index) {
  check_index(operation, "output", index, operation.num_outputs());
}

std::string Output::name() const { return core::format("{}:{}", operation_.name(), index_); }
DType Output::dtype() const noexcept { return info_of(*this).dtype; }
bool Output::is_ref() const noexcept { return info_of(*this).is_ref; }

Shape Output::shape() const {
  const std::lock_guard lock(Access::state_of(operation_)->mutex);
  return core::to_public(info_of(*this).shape);
}

void Output::set_shape(const Shape& shape) const {
  detail::GraphState& state = *Access::state_of(operation_);
  const std::lock_guard lock(state.mutex);
  guarded([&] { state.graph.refine_shape({operation_.id(), index_}, core::from_public(shape)); });
}

}  // namespace tensorrill
