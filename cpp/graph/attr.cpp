#include "graph/attr.h"

#include <algorithm>

namespace tensorrill::core {

std::string to_text(AttrKind kind) {
  constexpr std::string_view kNames[] = {"int",         "float",        "bool",       "type",
                                         "string",      "shape",        "tensor",     "list(int)",
                                         "list(float)", "list(bool)",   "list(type)", "list(string)",
                                         "list(shape)", "list(tensor)", "list",       "func"};
  return std::string(kNames[static_cast<int>(kind)]);
}

AttrKind list_of(AttrKind kind) {
  if (kind == AttrKind::kOpaque) return kind;
  return static_cast<AttrKind>(static_cast<int>(kind) + static_cast<int>(AttrKind::kInts));
}

std::optional<AttrValue> empty_list(AttrKind kind) {
  switch (kind) {
    case AttrKind::kInts: return std::vector<int64_t>();
    case AttrKind::kFloats: return std::vector<float>();
    case AttrKind::kBools: return std::vector<bool>();
    case AttrKind::kTypes: return std::vector<DType>();
    case AttrKind::kStrings: return std::vector<std::string>();
    case AttrKind::kShapes: return std::vector<Shape>();
    case AttrKind::kTensors: return std::vector<Tensor>();
    default: return std::nullopt;
  }
}

Attrs::Attrs(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) set(name, value);
}

const AttrValue* Attrs::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

void Attrs::set(std::string_view name, AttrValue value) {
  const auto place = std::ranges::lower_bound(entries_, name, {}, &Entry::first);
  if (place != entries_.end() && place->first == name) {
    place->second = std::move(value);
  } else {
    entries_.emplace(place, name, std::move(value));
  }
}

void Attrs::erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
}

void Attrs::fail_missing(std::string_view name) {
  fail(Code::kInvalidArgument, "No attr named '{}' of the expected type in NodeDef", name);
}

}  // namespace tensorrill::core
