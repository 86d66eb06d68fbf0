#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/tensor.h"

// Reading and checking the indices of sparse tensors.
namespace tensorrill::core {

using Coordinates = std::span<const int64_t>;

// The int64 indices of a sparse tensor.
struct Entries {
  explicit Entries(const Tensor& indices)
      : data(indices.data<int64_t>()), count(indices.shape()[0]), rank(indices.shape()[1]) {}

  Coordinates operator[](int64_t i) const { return {data + i * rank, static_cast<size_t>(rank)}; }
  // The entries' numbers, sorted by their coordinates. Equal ones keep their order.
  std::vector<int64_t> row_major_order() const;

  const int64_t* data;
  int64_t count;
  int64_t rank;
};

inline bool precedes(Coordinates a, Coordinates b) { return std::ranges::lexicographical_compare(a, b); }

[[noreturn]] void fail_out_of_bounds(Coordinates coordinates, const Shape& shape, int64_t entry);

// The row-major position in a dense tensor. Fails, naming `entry`, if there is none.
inline int64_t flat_position(Coordinates coordinates, const Shape& shape, int64_t entry) {
  int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= shape[axis])
      fail_out_of_bounds(coordinates, shape, entry);
    position = position * shape[axis] + coordinates[axis];
  }
  return position;
}

// Undoes `flat_position`.
inline void write_coordinates(int64_t position, const Shape& shape, int64_t* coordinates) {
  for (int axis = shape.rank() - 1; axis >= 0; position /= shape[axis--])
    coordinates[axis] = position % shape[axis];
}

// A vector of sizes as a shape, unchecked.
Shape dense_shape(const Tensor& sizes);
// The same, but fails on a negative size.
Shape checked_dense_shape(const Tensor& sizes);

}  // namespace tensorrill::core
