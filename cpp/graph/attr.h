#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/tensor.h"

namespace tensorrill::core {

// A serialized `AttrValue` of a kind that the core only carries, such as a function reference.
struct OpaqueAttr {
  std::string bytes;
};

// A list read from a file, which does not say what its elements would be.
struct EmptyList {};

using AttrValue =
    std::variant<int64_t, float, bool, DType, std::string, Shape, Tensor, std::vector<int64_t>,
                 std::vector<float>, std::vector<bool>, std::vector<DType>, std::vector<std::string>,
                 std::vector<Shape>, std::vector<Tensor>, EmptyList, OpaqueAttr>;

// In the order of AttrValue's alternatives.
enum class AttrKind {
  kInt,
  kFloat,
  kBool,
  kType,
  kString,
  kShape,
  kTensor,
  kInts,
  kFloats,
  kBools,
  kTypes,
  kStrings,
  kShapes,
  kTensors,
  kEmptyList,
  kOpaque,
};

inline AttrKind kind_of(const AttrValue& value) { return static_cast<AttrKind>(value.index()); }
// TensorFlow's spelling: "int", "list(type)".
std::string to_text(AttrKind kind);
AttrKind list_of(AttrKind kind);
// Nothing unless `kind` is a list.
std::optional<AttrValue> empty_list(AttrKind kind);

// A node's attributes, sorted by name.
class Attrs {
 public:
  using Entry = std::pair<std::string, AttrValue>;

  Attrs() = default;
  Attrs(std::initializer_list<Entry> entries);

  const AttrValue* find(std::string_view name) const;
  void set(std::string_view name, AttrValue value);
  void erase(std::string_view name);
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  // Null if the attribute is absent or of another kind.
  template <class T>
  const T* find(std::string_view name) const {
    return std::get_if<T>(find(name));
  }
  template <class T>
  const T& get(std::string_view name) const {
    const T* value = find<T>(name);
    if (value == nullptr) fail_missing(name);
    return *value;
  }

 private:
  [[noreturn]] static void fail_missing(std::string_view name);

  std::vector<Entry> entries_;
};

}  // namespace tensorrill::core
