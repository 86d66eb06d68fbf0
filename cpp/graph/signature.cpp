#include "graph/signature.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

// Keeps a damaged file from asking for billions of outputs.
constexpr int64_t kMaxListLength = 1 << 20;

void deduce_type(const Op& op, const ArgDef& arg, DType dtype, Attrs& attrs) {
  if (arg.type_attr.empty()) {
    if (dtype == arg.dtype) return;
    throw TypeMismatch("Input '{}' of '{}' Op has type {} that does not match expected type of {}.", arg.name,
                       op.name, dtype, arg.dtype);
  }
  const DType* earlier = attrs.find<DType>(arg.type_attr);
  if (earlier == nullptr) return attrs.set(arg.type_attr, dtype);
  if (*earlier == dtype) return;
  const ArgDef& first = *std::ranges::find(op.inputs, arg.type_attr, &ArgDef::type_attr);
  if (&first == &arg && arg.is_list()) {
    throw TypeMismatch("Tensors in list passed to '{}' of '{}' Op have types [{}, {}] that don't all match.",
                       arg.name, op.name, *earlier, dtype);
  }
  throw TypeMismatch("Input '{}' of '{}' Op has type {} that does not match type {} of argument '{}'.",
                     arg.name, op.name, dtype, *earlier, first.name);
}

void deduce_count(const Op& op, const ArgDef& arg, int64_t count, Attrs& attrs) {
  const int64_t* earlier = attrs.find<int64_t>(arg.count_attr);
  if (earlier != nullptr && *earlier != count) {
    fail(Code::kInvalidArgument, "List argument '{}' to '{}' Op with length {} must match length {}.",
         arg.name, op.name, count, *earlier);
  }
  const int64_t minimum = op.find_attr(arg.count_attr)->minimum.value_or(0);
  if (count < minimum) {
    fail(Code::kInvalidArgument,
         "List argument '{}' to '{}' Op with length {} shorter than minimum length {}.", arg.name, op.name,
         count, minimum);
  }
  attrs.set(arg.count_attr, count);
}

void check_dtype(const Op& op, const AttrDef& attr, DType dtype) {
  const uint32_t mask = attr.allowed_dtypes != 0 ? attr.allowed_dtypes : (1U << kDTypeCount) - 2;
  if ((mask >> static_cast<int>(dtype)) & 1) return;
  std::vector<DType> allowed;
  for (int number = 0; number < kDTypeCount; ++number) {
    if ((mask >> number) & 1) allowed.push_back(static_cast<DType>(number));
  }
  const auto argument = std::ranges::find(op.inputs, attr.name, &ArgDef::type_attr);
  throw TypeMismatch("Value passed to parameter '{}' has DataType {} not in list of allowed values: {}",
                     argument != op.inputs.end() ? argument->name : attr.name, dtype, join(allowed, ", "));
}

void check_value(const Op& op, const AttrDef& attr, const AttrValue& value) {
  if (kind_of(value) != attr.kind) {
    throw TypeMismatch("AttrValue had value with type '{}' when '{}' expected for attr '{}'", kind_of(value),
                       attr.kind, attr.name);
  }
  if (const auto* dtype = std::get_if<DType>(&value)) {
    check_dtype(op, attr, *dtype);
  } else if (const auto* dtypes = std::get_if<std::vector<DType>>(&value)) {
    for (const DType each : *dtypes) check_dtype(op, attr, each);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    if (!attr.allowed_strings.empty() && std::ranges::count(attr.allowed_strings, *text) == 0) {
      fail(Code::kInvalidArgument, "Attr '{}' of '{}' Op passed string '{}' not in: \"{}\".", attr.name,
           op.name, *text, join(attr.allowed_strings, "\", \""));
    }
  } else if (const auto* number = std::get_if<int64_t>(&value)) {
    if (attr.minimum && *number < *attr.minimum) {
      fail(Code::kInvalidArgument, "Attr '{}' of '{}' Op passed {} less than minimum {}.", attr.name, op.name,
           *number, *attr.minimum);
    }
  } else if (const auto* numbers = std::get_if<std::vector<int64_t>>(&value)) {
    if (attr.minimum && std::ssize(*numbers) < *attr.minimum) {
      fail(Code::kInvalidArgument, "Attr '{}' of '{}' Op passed list of length {} less than minimum {}.",
           attr.name, op.name, numbers->size(), *attr.minimum);
    }
  }
}

}  // namespace

void deduce_attrs(const Op& op, std::span<const int> counts, std::span<const ValueInfo* const> inputs,
                  Attrs& attrs) {
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const ArgDef& arg = op.inputs[i];
    if (!arg.count_attr.empty()) deduce_count(op, arg, counts[i], attrs);
    std::vector<DType> type_list;
    for (const ValueInfo* input : inputs.first(counts[i])) {
      if (arg.is_ref && !input->is_ref) {
        throw TypeMismatch("'{}' Op requires that input '{}' be a mutable tensor (e.g.: a tf.Variable)",
                           op.name, arg.name);
      }
      if (arg.is_type_list) {
        type_list.push_back(input->dtype);
      } else {
        deduce_type(op, arg, input->dtype, attrs);
      }
    }
    if (arg.is_type_list) attrs.set(arg.type_attr, std::move(type_list));
    inputs = inputs.subspan(counts[i]);
  }
}

void complete_attrs(const Op& op, Attrs& attrs) {
  for (const auto& [name, value] : attrs) {
    if (!name.starts_with('_') && op.find_attr(name) == nullptr) {
      fail(Code::kInvalidArgument, "NodeDef mentions attr '{}' not in Op<name={}>", name, op.name);
    }
  }
  for (const AttrDef& attr : op.attrs) {
    const AttrValue* value = attrs.find(attr.name);
    if (value == nullptr) {
      if (!attr.default_value) {
        throw TypeMismatch("NodeDef missing attr '{}' from Op<name={}>", attr.name, op.name);
      }
      attrs.set(attr.name, *attr.default_value);
      continue;
    }
    if (kind_of(*value) == AttrKind::kEmptyList) {
      if (std::optional<AttrValue> typed = empty_list(attr.kind)) attrs.set(attr.name, std::move(*typed));
    }
    check_value(op, attr, *value);
  }
}

ArgTypes expand_arguments(std::span<const ArgDef> arguments, const Attrs& attrs) {
  ArgTypes types;
  for (const ArgDef& arg : arguments) {
    if (arg.is_type_list) {
      for (const DType dtype : attrs.get<std::vector<DType>>(arg.type_attr)) types.push_back({&arg, dtype});
      continue;
    }
    const int64_t count = arg.count_attr.empty() ? 1 : attrs.get<int64_t>(arg.count_attr);
    if (count < 0 || count > kMaxListLength) {
      fail(Code::kInvalidArgument, "Attr '{}' is {}, but a list holds 0 to {} tensors", arg.count_attr, count,
           kMaxListLength);
    }
    types.resize(types.size() + count,
                 {&arg, arg.type_attr.empty() ? arg.dtype : attrs.get<DType>(arg.type_attr)});
  }
  return types;
}

Positions positions_of(std::string_view name, std::span<const ArgDef> arguments, const Attrs& attrs) {
  const ArgTypes types = expand_arguments(arguments, attrs);
  const auto name_of = [](const ArgType& type) { return type.arg->name; };
  return {static_cast<int>(std::ranges::find(types, name, name_of) - types.begin()),
          static_cast<int>(std::ranges::count(types, name, name_of))};
}

}  // namespace tensorrill::core
