#include "api/attrs.h"

#include "api/access.h"
#include "formats/node_def.h"
#include "kernels/custom/contexts.h"

namespace tensorrill {
namespace {

using detail::Access;

// Turns a value of either side into the other's.
struct Convert {
  template <class T>
  T operator()(const T& same) const {
    return same;
  }
  template <class T>
  auto operator()(const std::vector<T>& list) const {
    std::vector<decltype((*this)(std::declval<T>()))> converted;
    converted.reserve(list.size());
    for (const T& each : list) converted.push_back((*this)(each));
    return converted;
  }

  DType operator()(DType dtype) const { return core::dtype_from_number(static_cast<int>(dtype)); }
  core::Shape operator()(const Shape& shape) const { return core::from_public(shape); }
  Shape operator()(const core::Shape& shape) const { return core::to_public(shape); }
  core::Tensor operator()(const Tensor& tensor) const {
    if (!Access::core_of(tensor)) core::fail(Code::kInvalidArgument, "An attribute's Tensor holds nothing");
    return Access::core_of(tensor).clone();
  }
  Tensor operator()(const core::Tensor& tensor) const { return Access::wrap(tensor.clone()); }
  core::AttrValue operator()(const SerializedAttr& attr) const { return core::parse_attr_value(attr.bytes); }
  SerializedAttr operator()(const core::OpaqueAttr& attr) const { return {attr.bytes}; }
  std::vector<std::string> operator()(core::EmptyList) const { return {}; }
};

}  // namespace

core::AttrValue to_core(const Attr& attr) {
  return std::visit([](const auto& value) -> core::AttrValue { return Convert()(value); }, attr);
}

Attr from_core(const core::AttrValue& attr) {
  return std::visit([](const auto& value) -> Attr { return Convert()(value); }, attr);
}

}  // namespace tensorrill
