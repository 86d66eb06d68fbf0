#include "graph/op_def.h"

#include <algorithm>
#include <cctype>
#include <mutex>

#include "base/text.h"

namespace tensorrill::core {
namespace {

[[noreturn]] void fail_syntax(std::string_view text) {
  fail(Code::kInvalidArgument, "Bad op definition at '{}'", text);
}

// `ends` is a pair of brackets or quotes.
std::string_view strip(std::string_view text, std::string_view ends) {
  if (text.size() < 2 || text.front() != ends.front() || text.back() != ends.back()) fail_syntax(text);
  return text.substr(1, text.size() - 2);
}

std::string_view parse_name(std::string_view text) {
  const auto may_follow = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (text.empty() || !std::ranges::all_of(text, may_follow)) fail_syntax(text);
  return text;
}

bool in_class(DType dtype, std::string_view name) {
  const bool real = is_floating(dtype) || is_integer(dtype);
  return (name == "floating" && is_floating(dtype)) || (name == "integer" && is_integer(dtype)) ||
         (name == "real" && real) || (name == "complex" && is_complex(dtype)) ||
         (name == "number" && (real || is_complex(dtype))) || (name == "quantized" && is_quantized(dtype)) ||
         (name == "index" && (dtype == DType::kInt32 || dtype == DType::kInt64));
}

uint32_t parse_dtypes(std::string_view name) {
  if (const std::optional<DType> dtype = dtype_from_name(name)) return 1U << static_cast<int>(*dtype);
  uint32_t mask = 0;
  for (int number = 1; number < kDTypeCount; ++number) {
    if (in_class(static_cast<DType>(number), name)) mask |= 1U << number;
  }
  if (mask == 0) fail_syntax(name);
  return mask;
}

void parse_kind(std::string_view text, AttrDef& attr) {
  const bool is_list = text.starts_with("list(");
  if (is_list) text = strip(text.substr(4), "()");
  for (const AttrKind kind : {AttrKind::kInt, AttrKind::kFloat, AttrKind::kBool, AttrKind::kType,
                              AttrKind::kString, AttrKind::kShape, AttrKind::kTensor, AttrKind::kOpaque}) {
    if (text != to_text(kind)) continue;
    attr.kind = is_list ? list_of(kind) : kind;
    return;
  }
  const AttrKind kind = text.starts_with('\'') ? AttrKind::kString : AttrKind::kType;
  attr.kind = is_list ? list_of(kind) : kind;
  for (const std::string_view choice : split(text, '|')) {
    if (kind == AttrKind::kString) {
      attr.allowed_strings.push_back(strip(choice, "''"));
    } else {
      attr.allowed_dtypes |= parse_dtypes(choice);
    }
  }
}

template <class T>
T required(std::optional<T> value, std::string_view text) {
  if (!value) fail_syntax(text);
  return *value;
}

int64_t parse_int(std::string_view text) { return required(parse_number<int64_t>(text), text); }
float parse_float(std::string_view text) { return required(parse_number<float>(text), text); }
DType parse_dtype(std::string_view text) { return required(dtype_from_name(text), text); }
std::string parse_string(std::string_view text) { return std::string(strip(text, "''")); }

template <class T>
std::vector<T> parse_list(std::string_view text, T (*parse)(std::string_view)) {
  std::vector<T> items;
  for (const std::string_view item : split(strip(text, "[]"), ',')) items.push_back(parse(item));
  return items;
}

AttrValue parse_default(std::string_view text, AttrKind kind) {
  switch (kind) {
    case AttrKind::kInt: return parse_int(text);
    case AttrKind::kFloat: return parse_float(text);
    case AttrKind::kBool:
      if (text != "true" && text != "false") fail_syntax(text);
      return text == "true";
    case AttrKind::kType: return parse_dtype(text);
    case AttrKind::kString: return parse_string(text);
    case AttrKind::kInts: return parse_list(text, parse_int);
    case AttrKind::kFloats: return parse_list(text, parse_float);
    case AttrKind::kTypes: return parse_list(text, parse_dtype);
    case AttrKind::kStrings: return parse_list(text, parse_string);
    case AttrKind::kShape: {
      if (text == "unknown") return Shape::unknown();
      const std::vector<int64_t> dims = parse_list(text, parse_int);
      return Shape(Dims(dims.begin(), dims.end()));
    }
    case AttrKind::kTensor: {
      const std::vector<int64_t> bytes = parse_list(text, parse_int);
      return Tensor::from_ints(DType::kUInt8, {std::ssize(bytes)}, bytes);
    }
    default: return required(text == "[]" ? empty_list(kind) : std::nullopt, text);
  }
}

AttrDef parse_attr(std::string_view text) {
  AttrDef attr;
  std::tie(attr.name, text) = split_once(text, ':');
  if (text.empty()) fail_syntax(attr.name);
  parse_name(attr.name);
  const size_t equals = text.find(" = ");
  const auto [kind, minimum] = split_once(text.substr(0, equals), '>');
  parse_kind(kind, attr);
  if (!minimum.empty()) attr.minimum = parse_int(trim(minimum.substr(1)));
  if (equals != std::string_view::npos)
    attr.default_value = parse_default(trim(text.substr(equals + 3)), attr.kind);
  return attr;
}

std::vector<ArgDef> parse_arguments(std::string_view text, const Op& op) {
  std::vector<ArgDef> arguments;
  for (const std::string_view argument : split(strip(text, "()"), ',')) {
    ArgDef& arg = arguments.emplace_back();
    std::string_view type;
    std::tie(arg.name, type) = split_once(argument, ':');
    arg.is_ref = type.starts_with("ref ");
    if (arg.is_ref) type.remove_prefix(4);
    if (type.find('*') != std::string_view::npos) std::tie(arg.count_attr, type) = split_once(type, '*');
    const AttrDef* count = op.find_attr(arg.count_attr);
    if (parse_name(arg.name) == argument ||
        (arg.is_list() && (count == nullptr || count->kind != AttrKind::kInt)))
      fail_syntax(argument);
    if (const AttrDef* attr = op.find_attr(type)) {
      if (attr->kind != AttrKind::kType && attr->kind != AttrKind::kTypes) fail_syntax(argument);
      arg.type_attr = type;
      arg.is_type_list = attr->kind == AttrKind::kTypes;
    } else {
      arg.dtype = parse_dtype(type);
    }
  }
  return arguments;
}

}  // namespace

Op::Op(const OpDef& def) : def(def) {
  for (const std::string_view attr : split(def.attrs, ';')) attrs.push_back(parse_attr(attr));
  const size_t open = def.signature.find('(');
  const size_t arrow = def.signature.find("->");
  if (open == std::string_view::npos || arrow == std::string_view::npos) fail_syntax(def.signature);
  name = parse_name(trim(def.signature.substr(0, open)));
  inputs = parse_arguments(trim(def.signature.substr(open, arrow - open)), *this);
  outputs = parse_arguments(trim(def.signature.substr(arrow + 2)), *this);
}

const AttrDef* Op::find_attr(std::string_view attr) const {
  const auto found = std::ranges::find(attrs, attr, &AttrDef::name);
  return found == attrs.end() ? nullptr : &*found;
}

void OpTable::add(std::span<const OpDef> defs) {
  const std::lock_guard lock(mutex_);
  for (const OpDef& def : defs) {
    Op op(def);
    const std::string_view name = op.name;
    if (!ops_.emplace(name, std::move(op)).second) fail(Code::kAlreadyExists, "Op with name {}", name);
  }
}

const Op* OpTable::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : &found->second;
}

const Op& OpTable::at(std::string_view name) const {
  const Op* op = find(name);
  if (op == nullptr) fail(Code::kNotFound, "Op type not registered '{}'", name);
  return *op;
}

std::vector<std::string_view> OpTable::names() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string_view> names;
  names.reserve(ops_.size());
  for (const auto& [name, op] : ops_) names.push_back(name);
  return names;
}

}  // namespace tensorrill::core
