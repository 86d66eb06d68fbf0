// A node's name and edges.

#include <algorithm>

#include "c_api/graph.h"

using namespace tensorrill;
using namespace tensorrill::c;

namespace {

TF_DataType type_number(DType dtype, bool is_ref) {
  return static_cast<TF_DataType>(static_cast<int>(dtype) + (is_ref ? TENSORRILL_REF_OFFSET : 0));
}

int size_of(const std::vector<Operation::Argument>& arguments, const char* name) {
  const std::string wanted = &required(name, "The argument's name");
  const auto found = std::ranges::find(arguments, wanted, &Operation::Argument::name);
  if (found == arguments.end()) throw InvalidArgumentError("Argument '" + wanted + "' not found");
  return found->size;
}

int copy_nodes(TF_Operation& operation, const std::vector<Operation>& nodes, TF_Operation** out,
               int capacity) {
  for (int i = 0; i < capacity && i < std::ssize(nodes); ++i) out[i] = operation.graph->wrap(nodes[i]);
  return static_cast<int>(nodes.size());
}

}  // namespace

const char* TF_OperationName(TF_Operation* operation) {
  return guarded(nullptr, [&] { return to_operation(operation).name().c_str(); });
}

const char* TF_OperationOpType(TF_Operation* operation) {
  return operation != nullptr ? operation->type.c_str() : nullptr;
}

const char* TF_OperationDevice(TF_Operation* operation) {
  return guarded(nullptr, [&] { return to_operation(operation).device().c_str(); });
}

int TF_OperationNumInputs(TF_Operation* operation) {
  return guarded(nullptr, [&] { return to_operation(operation).num_inputs(); });
}

int TF_OperationNumOutputs(TF_Operation* operation) {
  return guarded(nullptr, [&] { return to_operation(operation).num_outputs(); });
}

TF_DataType TF_OperationInputType(TF_Input input) {
  return guarded(nullptr, [&] {
    const DType dtype = to_operation(input.oper).input(input.index).dtype();
    int end = 0;
    for (const Operation::Argument& argument : input.oper->node.input_arguments()) {
      end += argument.size;
      if (input.index < end) return type_number(dtype, argument.is_ref);
    }
    return type_number(dtype, /*is_ref=*/false);
  });
}

TF_DataType TF_OperationOutputType(TF_Output output) {
  return guarded(nullptr, [&] {
    const Output tensor = to_output(output);
    return type_number(tensor.dtype(), tensor.is_ref());
  });
}

int TF_OperationInputListLength(TF_Operation* operation, const char* argument, TF_Status* status) {
  int size = -1;
  guarded(status, [&] { size = size_of(to_operation(operation).input_arguments(), argument); });
  return size;
}

int TF_OperationOutputListLength(TF_Operation* operation, const char* argument, TF_Status* status) {
  int size = -1;
  guarded(status, [&] { size = size_of(to_operation(operation).output_arguments(), argument); });
  return size;
}

TF_Output TF_OperationInput(TF_Input input) {
  return guarded(nullptr, [&] {
    const Output source = to_operation(input.oper).input(input.index);
    return TF_Output{input.oper->graph->wrap(source.operation()), source.index()};
  });
}

int TF_OperationOutputNumConsumers(TF_Output output) {
  return TF_OperationOutputConsumers(output, nullptr, 0);
}

int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int capacity) {
  return guarded(nullptr, [&] {
    const Output tensor = to_output(output);
    int count = 0;
    for (const Operation& consumer : tensor.operation().consumers()) {
      for (int i = 0; i < consumer.num_inputs(); ++i) {
        if (consumer.input(i) != tensor) continue;
        if (count < capacity) consumers[count] = {output.oper->graph->wrap(consumer), i};
        ++count;
      }
    }
    return count;
  });
}

int TF_OperationNumControlInputs(TF_Operation* operation) {
  return TF_OperationGetControlInputs(operation, nullptr, 0);
}

int TF_OperationGetControlInputs(TF_Operation* operation, TF_Operation** inputs, int capacity) {
  return guarded(nullptr, [&] {
    const std::vector<Operation> nodes = to_operation(operation).control_inputs();
    return copy_nodes(*operation, nodes, inputs, capacity);
  });
}

int TF_OperationNumControlOutputs(TF_Operation* operation) {
  return TF_OperationGetControlOutputs(operation, nullptr, 0);
}

int TF_OperationGetControlOutputs(TF_Operation* operation, TF_Operation** outputs, int capacity) {
  return guarded(nullptr, [&] {
    std::vector<Operation> nodes = to_operation(operation).consumers();
    std::erase_if(nodes, [&](const Operation& each) {
      return std::ranges::count(each.control_inputs(), operation->node) == 0;
    });
    return copy_nodes(*operation, nodes, outputs, capacity);
  });
}
