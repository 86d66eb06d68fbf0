#include "formats/node_def.h"

#include "formats/tensor_proto.h"

namespace tensorrill::core {
namespace {

namespace node_field {
constexpr int kName = 1, kOp = 2, kInput = 3, kDevice = 4, kAttr = 5, kKey = 1, kValue = 2;
}
// An `AttrValue` and its `ListValue` number these alike.
namespace attr_field {
constexpr int kList = 1, kString = 2, kInt = 3, kFloat = 4, kBool = 5, kType = 6, kShape = 7, kTensor = 8;
}

// Attributes that later versions added to the ops whose names start so. TensorFlow 1.15 refuses a node that
// has one, so they are written only where they differ from their defaults.
constexpr std::pair<std::string_view, std::string_view> kLaterAttrs[] = {
    {"AssignVariableOp", "validate_shape"},
    {"VarHandleOp", "allowed_devices"},
    {"VarHandleOp", "debug_name"},
    {"Dequantize", "axis"},
    {"Dequantize", "dtype"},
    {"Dequantize", "narrow_range"},
    {"InitializeTableFromTextFile", "offset"},
    {"MergeV2Checkpoints", "allow_missing_files"},
    {"QuantizeV2", "axis"},
    {"QuantizeV2", "ensure_minimum_range"},
    {"QuantizeV2", "narrow_range"},
    {"TensorListSetItem", "resize_if_index_out_of_bounds"},
    {"GatherNd", "bad_indices_policy"},
    {"ScatterNd", "bad_indices_policy"},
    {"TensorScatter", "bad_indices_policy"},
    {"SparseSegment", "Tsegmentids"},
    {"SparseSegment", "sparse_gradient"},
};

template <class T>
void append(AttrValue& list, T item) {
  if (kind_of(list) == AttrKind::kEmptyList) list = std::vector<T>();
  auto* items = std::get_if<std::vector<T>>(&list);
  if (items == nullptr) fail(Code::kInvalidArgument, "An attribute's list holds values of several kinds");
  items->push_back(std::move(item));
}

// Passes each value in `field` to `accept`. False if it is of a kind that the core only carries.
template <class Accept>
bool parse_values(const Field& field, const Accept& accept) {
  const auto numbers = [&](WireType type, const auto& read) {
    field.for_each_number(type, [&](const Field& entry) { accept(read(entry)); });
  };
  switch (field.number) {
    case attr_field::kString: accept(std::string(field.bytes)); return true;
    case attr_field::kShape: accept(parse_shape(field.bytes)); return true;
    case attr_field::kTensor: accept(parse_tensor(field.bytes)); return true;
    case attr_field::kInt: numbers(WireType::kVarint, [](const Field& f) { return f.as_int(); }); return true;
    case attr_field::kFloat:
      numbers(WireType::kFixed32, [](const Field& f) { return f.as_float(); });
      return true;
    case attr_field::kBool:
      numbers(WireType::kVarint, [](const Field& f) { return f.bits != 0; });
      return true;
    case attr_field::kType:
      numbers(WireType::kVarint, [](const Field& f) { return dtype_from_number(f.as_int()); });
      return true;
    default: return false;
  }
}

void add(MessageWriter& m, int64_t value) { m.add_int(attr_field::kInt, value); }
void add(MessageWriter& m, float value) { m.add_float(attr_field::kFloat, value); }
void add(MessageWriter& m, bool value) { m.add_int(attr_field::kBool, value ? 1 : 0); }
void add(MessageWriter& m, DType value) { m.add_int(attr_field::kType, static_cast<int>(value)); }
void add(MessageWriter& m, const std::string& value) { m.add_bytes(attr_field::kString, value); }
void add(MessageWriter& m, const Shape& value) { m.add_message(attr_field::kShape, serialize(value)); }
void add(MessageWriter& m, const Tensor& value) { m.add_message(attr_field::kTensor, serialize(value)); }
void add(MessageWriter& m, EmptyList) { m.add_bytes(attr_field::kList, {}); }

template <class T>
void add(MessageWriter& m, const std::vector<T>& values) {
  MessageWriter list;
  for (const T& value : values) add(list, value);
  m.add_message(attr_field::kList, list);
}

std::string serialize_attr(const OpaqueAttr& value) { return value.bytes; }

template <class T>
std::string serialize_attr(const T& value) {
  MessageWriter message;
  add(message, value);
  return message.take();
}

void parse_attr_entry(std::string_view message, Attrs& attrs) {
  std::string_view name;
  std::string_view value;
  for_each_field(message, [&](const Field& field) {
    if (field.number == node_field::kKey) name = field.bytes;
    if (field.number == node_field::kValue) value = field.bytes;
  });
  attrs.set(name, parse_attr_value(value));
}

std::string attr_bytes(const AttrValue& value) {
  return std::visit([](const auto& held) { return serialize_attr(held); }, value);
}

}  // namespace

AttrValue parse_attr_value(std::string_view message) {
  AttrValue value = EmptyList();
  bool understood = true;
  for_each_field(message, [&](const Field& field) {
    if (field.number != attr_field::kList) {
      understood &= parse_values(field, [&](auto item) { value = std::move(item); });
      return;
    }
    for_each_field(field.bytes, [&](const Field& entry) {
      understood &= parse_values(entry, [&](auto item) { append(value, std::move(item)); });
    });
  });
  return understood ? value : OpaqueAttr{std::string(message)};
}

NodeDef parse_node_def(std::string_view message) {
  NodeDef node;
  try {
    for_each_field(message, [&](const Field& field) {
      switch (field.number) {
        case node_field::kName: node.name = field.bytes; break;
        case node_field::kOp: node.op = field.bytes; break;
        case node_field::kInput: node.inputs.emplace_back(field.bytes); break;
        case node_field::kDevice: node.device = field.bytes; break;
        case node_field::kAttr: parse_attr_entry(field.bytes, node.attrs); break;
        default: break;
      }
    });
  } catch (const Error& error) {
    fail(error.code(), "Node '{}': {}", node.name, error.message());
  }
  return node;
}

std::string input_name(std::string_view name, int index) {
  return index == 0 ? std::string(name) : format("{}:{}", name, index);
}

NodeDef to_node_def(const Graph& graph, const Node& node) {
  NodeDef def{node.name, std::string(node.op->name), {}, node.device, *node.attrs};
  for (const auto& [op, name] : kLaterAttrs) {
    const AttrDef* attr = def.op.starts_with(op) ? node.op->find_attr(name) : nullptr;
    if (attr == nullptr || !attr->default_value) continue;
    const AttrValue* value = def.attrs.find(name);
    if (value != nullptr && attr_bytes(*value) == attr_bytes(*attr->default_value)) def.attrs.erase(name);
  }
  for (const Output input : node.inputs)
    def.inputs.push_back(input_name(graph.node(input.node).name, input.index));
  for (const int control : node.controls) def.inputs.push_back('^' + graph.node(control).name);
  return def;
}

MessageWriter serialize(const NodeDef& node) {
  MessageWriter message;
  message.add_bytes(node_field::kName, node.name).add_bytes(node_field::kOp, node.op);
  for (const std::string& input : node.inputs) message.add_bytes(node_field::kInput, input);
  if (!node.device.empty()) message.add_bytes(node_field::kDevice, node.device);
  for (const auto& [name, value] : node.attrs) {
    message.add_message(
        node_field::kAttr,
        MessageWriter().add_bytes(node_field::kKey, name).add_bytes(node_field::kValue, attr_bytes(value)));
  }
  return message;
}

}  // namespace tensorrill::core
