#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/small_vector.h"

namespace tensorrill::core {

using Dims = SmallVector<int64_t, 5>;

// The size of a dimension that is not known while the graph is built.
inline constexpr int64_t kUnknown = -1;

// A tensor's shape. While a graph is built, its rank or any dimension may be unknown.
class Shape {
 public:
  static constexpr int kMaxRank = 254;

  Shape() = default;  // A scalar.
  Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}
  Shape(Dims dims) : dims_(std::move(dims)) {}
  static Shape unknown();
  static Shape unknown_dims(int rank) { return Dims(rank, kUnknown); }

  bool has_rank() const { return has_rank_; }
  // -1 if unknown.
  int rank() const { return has_rank_ ? static_cast<int>(dims_.size()) : -1; }
  bool is_defined() const { return has_rank_ && !dims_.contains(kUnknown); }
  const Dims& dims() const { return dims_; }
  Dims& dims() { return dims_; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& operator[](int axis) { return dims_[axis]; }
  int64_t back() const { return dims_.back(); }

  // Each is a product of dimensions, or kUnknown if one of them is.
  int64_t size() const { return has_rank_ ? size(0, rank()) : kUnknown; }
  int64_t size(int begin, int end) const {
    uint64_t product = 1;  // Unsigned, because this may run before `validate`.
    for (int axis = begin; axis < end; ++axis) {
      if (dims_[axis] == kUnknown) return kUnknown;
      product *= dims_[axis];
    }
    return static_cast<int64_t>(product);
  }
  int64_t outer_size() const { return size(0, rank() - 1); }

  Shape slice(int begin, int end) const { return Dims(dims_.begin() + begin, dims_.begin() + end); }
  Shape slice(int begin) const { return slice(begin, rank()); }
  // Elements between neighbours along each axis, in row-major order.
  Dims strides() const;

  // Fails on too many dimensions, a negative one, or a size that overflows.
  void validate() const;

  bool operator==(const Shape&) const = default;

 private:
  Dims dims_;
  bool has_rank_ = true;
};

// "[2,?]" or "<unknown>".
std::string to_text(const Shape& shape);

constexpr bool compatible(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
bool compatible(const Shape& a, const Shape& b);

// All that is known from either. Fails if they are not compatible.
int64_t merge(int64_t a, int64_t b);
Shape merge(const Shape& a, const Shape& b);
// Only what both agree on.
Shape most_specific_common(const Shape& a, const Shape& b);
Shape concatenate(const Shape& a, const Shape& b);
// NumPy's rule; nothing if the shapes conflict.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);

// The strides by which a tensor is read when it is broadcast to `rank` axes.
Dims broadcast_strides(const Shape& shape, int rank);

// Arithmetic on dimensions: kUnknown if either operand is, and an error on overflow.
int64_t add_dims(int64_t a, int64_t b);
int64_t multiply_dims(int64_t a, int64_t b);

// Maps an axis in [-rank, rank) to [0, rank), and fails on any other.
int normalize_axis(int64_t axis, int rank);

}  // namespace tensorrill::core
