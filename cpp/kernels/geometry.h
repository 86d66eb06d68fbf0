// How a node's operands are shaped, in the terms in which kernels of any device work.
#pragma once

#include <optional>

#include "device/kernel.h"
#include "ops/convolution.h"
#include "ops/pooling.h"

namespace tensorrill::core {

// A vector that broadcasts along a leading axis, against NumPy's rule, with a shape in which the rule holds.
struct Column {
  int input;
  Shape shape;
};
std::optional<Column> column_operand(const PrepareContext& c);

// For a kernel that reads an element of all its operands before it writes that of the output.
void allow_overwriting_inputs(PrepareContext& c);

SmallVector<bool, 8> reduced_axes(const PrepareContext& c);

// One operand of a product: a stack of matrices that broadcasts against the output's.
struct Stack {
  Stack(const Shape& shape, bool is_transposed)
      : batch(shape.slice(0, shape.rank() - 2)),
        count(batch.size()),
        matrix_size(shape.size(shape.rank() - 2, shape.rank())),
        transposed(is_transposed) {}

  // The matrix that goes into product `index` of a stack of shape `products`.
  int64_t matrix_for(int64_t index, const Shape& products) const {
    int64_t matrix = 0;
    int64_t stride = 1;
    for (int back = 1; back <= batch.rank() && index > 0; ++back) {
      const int64_t size = batch[batch.rank() - back];
      if (size != 1) matrix += index % size * stride;
      index /= products[products.rank() - back];
      stride *= size;
    }
    return matrix;
  }

  Shape batch;
  int64_t count;
  int64_t matrix_size;
  bool transposed;
};

struct Products {
  explicit Products(const PrepareContext& c)
      : left(c.input_shape(0), c.attr_or("transpose_a", false) || c.attr_or("adj_x", false)),
        right(c.input_shape(1), c.attr_or("transpose_b", false) || c.attr_or("adj_y", false)),
        batch(c.output_shape(0).slice(0, c.output_shape(0).rank() - 2)),
        rows(c.output_shape(0)[batch.rank()]),
        columns(c.output_shape(0).back()),
        depth(left.matrix_size / rows) {}

  Stack left;
  Stack right;
  Shape batch;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// Which of a convolution's three tensors an op computes. For the operands, that is also their input number.
enum class Computes : uint8_t { kInputGradient, kFilterGradient, kOutput };

Convolution convolution_of(const PrepareContext& c, Computes computes);

Pooling pooling_of(const PrepareContext& c, const Shape& input);

// Each batch entry has `tables` tables of `limit` rows, all of which are read at that entry's `picks`
// indices.
struct Gathering {
  explicit Gathering(const PrepareContext& c);

  int64_t entries;
  int64_t tables;
  int64_t limit;
  int64_t picks;
  int64_t width;
};

}  // namespace tensorrill::core
