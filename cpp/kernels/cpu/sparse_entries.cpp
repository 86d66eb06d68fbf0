#include "kernels/cpu/sparse_entries.h"

#include <numeric>

namespace tensorrill::core {

std::vector<int64_t> Entries::row_major_order() const {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto before = [&](int64_t a, int64_t b) {
    const Coordinates first = (*this)[a];
    const auto [left, right] = std::ranges::mismatch(first, (*this)[b]);
    return left == first.end() ? a < b : *left < *right;
  };
  if (!std::ranges::is_sorted(order, before)) std::ranges::sort(order, before);
  return order;
}

void fail_out_of_bounds(Coordinates coordinates, const Shape& shape, int64_t entry) {
  fail(Code::kInvalidArgument, "indices[{}] = [{}] is out of bounds: need 0 <= index < {}", entry,
       join(coordinates, ","), shape);
}

Shape dense_shape(const Tensor& sizes) {
  const std::vector<int64_t> dims = sizes.ints();
  return Dims(dims.begin(), dims.end());
}

Shape checked_dense_shape(const Tensor& sizes) {
  Shape shape = dense_shape(sizes);
  for (const int64_t dim : shape.dims()) {
    if (dim < 0) fail(Code::kInvalidArgument, "Dimension {} must be >= 0", dim);
  }
  return shape;
}

}  // namespace tensorrill::core
