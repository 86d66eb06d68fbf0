#include "api/boundary.h"
#include "tensorrill/model.h"

namespace tensorrill {
namespace {

constexpr Graph::Here kNowhere;  // A line of this file would tell the user nothing.

std::vector<Output> variables_of(const Graph& graph) {
  std::vector<Output> variables;
  for (int id = 0, size = graph.size(); id < size; ++id) {
    const Operation node = graph.operation(id);
    if (node.type() == "VariableV2" || node.type() == "Variable" || node.type() == "VarHandleOp")
      variables.emplace_back(node);
  }
  if (variables.empty()) refuse(Code::kInvalidArgument, "No variables to save");
  return variables;
}

}  // namespace

Saver::Saver(std::string filename_tensor, std::string save_tensor, std::string restore_op)
    : filename_tensor_(std::move(filename_tensor)),
      save_tensor_(std::move(save_tensor)),
      restore_op_(std::move(restore_op)) {}

Saver::Saver(Graph& graph) {
  const auto add = [&](std::string_view type, List<Input> inputs, const Attrs& attrs = {},
                       const NodeOptions& options = {}) {
    return graph.add(type, inputs, attrs, options, kNowhere);
  };
  const std::vector<Output> variables = variables_of(graph);
  std::vector<std::string> keys;
  std::vector<DType> dtypes;
  std::vector<Output> values;
  for (const Output& variable : variables) {
    const Operation& node = variable.operation();
    keys.push_back(node.name());
    dtypes.push_back(std::get<DType>(node.attr("dtype").value_or(DType::kInvalid)));
    values.push_back(variable.is_ref() ? node : add("ReadVariableOp", {node}, {{"dtype", dtypes.back()}}));
  }

  const int64_t count = std::ssize(keys);
  const Output filename = graph.placeholder(DType::kString, {}, {}, kNowhere);
  const Output names = graph.constant(Tensor::borrow({count}, keys), {}, kNowhere);
  const Output slices = graph.constant(Tensor::zeros(DType::kString, {count}), {}, kNowhere);
  const Operation restored = add("RestoreV2", {filename, names, slices}, {{"dtypes", dtypes}});
  NodeOptions after_all;
  for (int i = 0; i < count; ++i) {
    after_all.control_inputs.push_back(
        add(variables[i].is_ref() ? "Assign" : "AssignVariableOp", {variables[i], restored.output(i)}));
  }
  filename_tensor_ = filename.name();
  save_tensor_ = add("SaveV2", {filename, names, slices, values}).name();
  restore_op_ = add("NoOp", {}, {}, after_all).name();
}

void Saver::save(const Session& session, const std::filesystem::path& prefix,
                 const RunOptions& options) const {
  session.run({{filename_tensor_, Tensor::scalar(prefix.string())}}, {}, {save_tensor_}, options);
}

void Saver::restore(const Session& session, const std::filesystem::path& prefix,
                    const RunOptions& options) const {
  session.run({{filename_tensor_, Tensor::scalar(prefix.string())}}, {}, {restore_op_}, options);
}

}  // namespace tensorrill
