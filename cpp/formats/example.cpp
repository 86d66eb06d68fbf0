#include "formats/example.h"

#include <array>

#include "formats/wire.h"

namespace tensorrill::core {
namespace {

// Every message here keeps its repeated part in the first field.
constexpr int kItems = 1, kKey = 1, kValue = 2;
// By the field of a `Feature` that holds such a list.
constexpr std::array kDTypes = {DType::kInvalid, DType::kString, DType::kFloat32, DType::kInt64};

void for_each_item(std::string_view message, FunctionRef<void(const Field&)> visit) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == kItems) visit(field);
  });
}

bool is_packed_floats(DType dtype, const Field& field) {
  return dtype == DType::kFloat32 && field.type == WireType::kBytes &&
         field.bytes.size() % sizeof(float) == 0;
}

void for_each_value(DType dtype, const Field& field, FunctionRef<void(const Field&)> visit) {
  if (dtype == DType::kString) return visit(field);
  field.for_each_number(dtype == DType::kInt64 ? WireType::kVarint : WireType::kFixed32, visit);
}

}  // namespace

Feature::Feature(std::string_view message) {
  for_each_field(message, [&](const Field& field) {
    if (field.number < 1 || field.number >= std::ssize(kDTypes)) return;
    dtype_ = kDTypes[field.number];
    list_ = field.bytes;
  });
  for_each_item(list_, [&](const Field& field) {
    if (is_packed_floats(dtype_, field)) {
      size_ += static_cast<int64_t>(field.bytes.size() / sizeof(float));
    } else {
      for_each_value(dtype_, field, [&](const Field&) { ++size_; });
    }
  });
}

void Feature::copy_to(Tensor& destination, int64_t start) const {
  for_each_item(list_, [&](const Field& field) {
    if (is_packed_floats(dtype_, field)) {
      const size_t bytes =
          field.bytes.copy(destination.data<char>() + start * sizeof(float), field.bytes.size());
      start += static_cast<int64_t>(bytes / sizeof(float));
      return;
    }
    for_each_value(dtype_, field, [&](const Field& value) {
      if (dtype_ == DType::kString) destination.data<std::string>()[start] = value.bytes;
      if (dtype_ == DType::kFloat32) destination.data<float>()[start] = value.as_float();
      if (dtype_ == DType::kInt64) destination.data<int64_t>()[start] = value.as_int();
      ++start;
    });
  });
}

void for_each_named(std::string_view example, ExamplePart part,
                    FunctionRef<void(std::string_view, std::string_view)> visit) {
  for_each_field(example, [&](const Field& map) {
    if (map.number != static_cast<int>(part)) return;
    for_each_item(map.bytes, [&](const Field& entry) {
      visit(find_field(entry.bytes, kKey).bytes, find_field(entry.bytes, kValue).bytes);
    });
  });
}

std::vector<Feature> parse_feature_list(std::string_view message) {
  std::vector<Feature> features;
  for_each_item(message, [&](const Field& field) { features.emplace_back(field.bytes); });
  return features;
}

}  // namespace tensorrill::core
