#include "formats/function_def.h"

namespace tensorrill::core {
namespace {

constexpr int kName = 1;  // Of a signature, an argument or a reference to a function.

namespace library_field {
constexpr int kFunction = 1, kGradient = 2;
}
namespace function_field {
constexpr int kSignature = 1, kNode = 3, kResult = 4, kEffect = 6, kKey = 1, kValue = 2;
}
namespace signature_field {
constexpr int kInput = 2, kOutput = 3, kDType = 3;
}
namespace attr_field {
constexpr int kList = 1, kFunction = 10, kListedFunction = 9;
}

FunctionDef::Argument parse_argument(std::string_view message) {
  const std::string name(find_field(message, kName).bytes);
  const int64_t dtype = find_field(message, signature_field::kDType).as_int();
  if (dtype == 0) fail(Code::kUnimplemented, "The function's argument '{}' has no fixed type", name);
  return {name, dtype_from_number(dtype)};
}

}  // namespace

void parse_library(std::string_view message, FunctionLibrary& library) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == library_field::kGradient) library.gradients.emplace(field.bytes);
    if (field.number != library_field::kFunction) return;
    library.functions.emplace(
        find_field(find_field(field.bytes, function_field::kSignature).bytes, kName).bytes, field.bytes);
  });
}

MessageWriter serialize(const FunctionLibrary& library) {
  MessageWriter message;
  for (const auto& [name, function] : library.functions)
    message.add_bytes(library_field::kFunction, function);
  for (const std::string& gradient : library.gradients) message.add_bytes(library_field::kGradient, gradient);
  return message;
}

FunctionDef parse_function_signature(std::string_view message) {
  FunctionDef function;
  for_each_field(find_field(message, function_field::kSignature).bytes, [&](const Field& field) {
    if (field.number == signature_field::kInput) function.inputs.push_back(parse_argument(field.bytes));
    if (field.number == signature_field::kOutput) function.outputs.push_back(parse_argument(field.bytes));
  });
  return function;
}

FunctionDef parse_function_def(std::string_view message) {
  using namespace function_field;
  FunctionDef function = parse_function_signature(message);
  for_each_field(message, [&](const Field& field) {
    if (field.number == kNode) function.nodes.push_back(parse_node_def(field.bytes));
    if (field.number == kEffect) function.effects.emplace_back(find_field(field.bytes, kValue).bytes);
    if (field.number == kResult)
      function.results.emplace(find_field(field.bytes, kKey).bytes, find_field(field.bytes, kValue).bytes);
  });
  return function;
}

std::vector<std::string> function_names(const Attrs& attrs, std::string_view attr) {
  const std::string& value = attrs.get<OpaqueAttr>(attr).bytes;
  std::vector<std::string> names;
  for_each_field(find_field(value, attr_field::kList).bytes, [&](const Field& field) {
    if (field.number == attr_field::kListedFunction) names.emplace_back(find_field(field.bytes, kName).bytes);
  });
  if (names.empty())
    names.emplace_back(find_field(find_field(value, attr_field::kFunction).bytes, kName).bytes);
  return names;
}

}  // namespace tensorrill::core
