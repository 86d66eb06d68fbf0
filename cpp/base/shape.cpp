#include "base/shape.h"

#include "base/error.h"

namespace tensorrill::core {

Shape Shape::unknown() {
  Shape shape;
  shape.has_rank_ = false;
  return shape;
}

Dims Shape::strides() const {
  Dims strides(dims_.size(), 1);
  for (int axis = rank() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * dims_[axis];
  return strides;
}

void Shape::validate() const {
  if (rank() > kMaxRank) fail(Code::kInvalidArgument, "Too many dimensions in tensor: {}", rank());
  // Zeros are skipped, so that no partial product of a valid shape overflows.
  int64_t product = 1;
  for (const int64_t dim : dims_) {
    if (dim < kUnknown) fail(Code::kInvalidArgument, "Dimension {} must be >= 0", dim);
    if (dim > 0 && __builtin_mul_overflow(product, dim, &product)) {
      fail(Code::kInvalidArgument, "Shape {} would have more than 2**63 - 1 elements", *this);
    }
  }
}

std::string to_text(const Shape& shape) {
  if (!shape.has_rank()) return "<unknown>";
  std::string text = "[";
  for (const int64_t dim : shape.dims()) {
    if (text.size() > 1) text += ',';
    text += dim == kUnknown ? "?" : std::to_string(dim);
  }
  return text + ']';
}

bool compatible(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return true;
  return std::ranges::equal(a.dims(), b.dims(), [](int64_t x, int64_t y) { return compatible(x, y); });
}

int64_t merge(int64_t a, int64_t b) {
  if (!compatible(a, b)) fail(Code::kInvalidArgument, "Dimensions must be equal, but are {} and {}", a, b);
  return a == kUnknown ? b : a;
}

Shape merge(const Shape& a, const Shape& b) {
  if (!a.has_rank()) return b;
  if (!b.has_rank()) return a;
  if (a.rank() != b.rank()) {
    fail(Code::kInvalidArgument, "Shapes must be equal rank, but are {} and {}", a.rank(), b.rank());
  }
  Shape merged = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (!compatible(a[axis], b[axis])) {
      fail(Code::kInvalidArgument,
           "Dimension {} in both shapes must be equal, but are {} and {}. Shapes are {} and {}.", axis,
           a[axis], b[axis], a, b);
    }
    merged[axis] = merge(a[axis], b[axis]);
  }
  return merged;
}

Shape most_specific_common(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank()) return Shape::unknown();
  Shape common = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) common[axis] = kUnknown;
  }
  return common;
}

Shape concatenate(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  Shape joined = a;
  joined.dims().append(b.dims().begin(), b.dims().end());
  return joined;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  const int offset = result.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& dim = result[offset + axis];
    const int64_t other = shorter[axis];
    if (other == 1 || other == dim) continue;
    if (dim == 1 || dim == kUnknown) {
      dim = other;
    } else if (other != kUnknown) {
      return std::nullopt;
    }
  }
  return result;
}

Dims broadcast_strides(const Shape& shape, int rank) {
  const Dims own = shape.strides();
  Dims strides(rank - shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) strides.push_back(shape[axis] == 1 ? 0 : own[axis]);
  return strides;
}

int64_t add_dims(int64_t a, int64_t b) {
  if (a == kUnknown || b == kUnknown) return kUnknown;
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(Code::kInvalidArgument, "Dimension size overflow from adding {} and {}", a, b);
  }
  return sum;
}

int64_t multiply_dims(int64_t a, int64_t b) {
  if (a == kUnknown || b == kUnknown) return kUnknown;
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(Code::kInvalidArgument, "Dimension size overflow from multiplying {} and {}", a, b);
  }
  return product;
}

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(Code::kInvalidArgument, "Expected an axis in the range [{}, {}), but got {}", -rank, rank, axis);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace tensorrill::core
