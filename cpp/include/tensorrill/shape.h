#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace tensorrill {

// The size of a dimension that is not known while a graph is built.
inline constexpr int64_t kUnknownSize = -1;

// What a graph knows of a tensor's shape.
class Shape {
 public:
  Shape() = default;  // A scalar's.
  Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}
  explicit Shape(std::span<const int64_t> dims) : dims_(dims.begin(), dims.end()) {}
  static Shape unknown() {
    Shape shape;
    shape.has_rank_ = false;
    return shape;
  }

  // -1 if unknown.
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  bool is_defined() const { return has_rank_ && std::ranges::count(dims_, kUnknownSize) == 0; }
  const std::vector<int64_t>& dims() const { return dims_; }

  bool operator==(const Shape&) const = default;

 private:
  std::vector<int64_t> dims_;
  bool has_rank_ = true;
};

}  // namespace tensorrill
