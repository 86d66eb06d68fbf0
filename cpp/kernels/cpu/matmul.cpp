#include <algorithm>

#include "kernels/cpu/families.h"
#include "kernels/cpu/products.h"

namespace tensorrill {
namespace {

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

template <class T>
Step prepare_tuned(PrepareContext& c, const Products& p) {
  if (p.depth == 0) return prepare_empty_sums<T>(c);
  // With one matrix on the right, the stack on the left is one tall matrix.
  const int64_t count = p.right.count == 1 ? 1 : p.batch.size();
  const int64_t rows = p.batch.size() / count * p.rows;
  const simd::Gemm<T> gemm(rows, p.depth, p.columns);
  c.set_cost({gemm.cycles_per_task() * static_cast<double>(gemm.tasks() * count)});

  ScratchPlan<T> scratch(c);
  const bool flips_left = p.left.transposed && p.rows > 1 && p.depth > 1;
  const int64_t flipped = flips_left ? scratch.reserve(c.input_shape(0).size()) : 0;
  const bool in_place =
      !p.right.transposed && gemm.reads_unpacked() && (gemm.panels() == 1 || !c.is_persistent(1));
  const int64_t right_size = in_place ? p.right.matrix_size : gemm.packed_size();
  const DerivedKey key = {"matrix", {p.right.transposed}};
  const auto weights = in_place ? PackedWeights<T>()
                                : PackedWeights<T>(c, scratch, key, multiply_dims(p.right.count, right_size));

  return [=, fused = c.epilogue()](const StepContext& s) {
    const T* left = s.input<T>(0);
    if (flips_left) {
      transpose_matrices(s, left, p.left.count, p.depth, p.rows, s.scratch<T>() + flipped);
      left = s.scratch<T>() + flipped;
    }
    const auto pack = [&](const T* from, T* to, int64_t piece) {
      const int64_t matrix = piece / gemm.panels();
      gemm.pack(from + matrix * p.right.matrix_size, p.right.transposed ? p.depth : p.columns,
                p.right.transposed, to + matrix * right_size, piece % gemm.panels());
    };
    const Tensor packed = in_place ? Tensor() : weights.get(s, p.right.count * gemm.panels(), pack);
    const T* right = in_place ? s.input<T>(1) : packed.data<T>();
    const simd::Epilogue<T> epilogue = bind_epilogue<T>(fused, s);
    run_products(s, gemm, count, [&](int64_t i) -> typename simd::Gemm<T>::Operands {
      return {.left = left + p.left.matrix_for(i, p.batch) * p.left.matrix_size,
              .weights = right + p.right.matrix_for(i, p.batch) * right_size,
              .out = s.output<T>(0) + i * rows * p.columns,
              .epilogue = starting_at(epilogue, i * rows * p.columns, 0),
              .packed = !in_place};
    });
  };
}

// For complex numbers, and for integers as unsigned ones, which may wrap.
template <class T>
Step prepare_generic(PrepareContext& c, const Products& p) {
  const Cost row_cost = Cost::per_item(static_cast<double>(p.depth * p.columns));
  c.set_cost({row_cost.cycles * static_cast<double>(p.batch.size() * p.rows)});
  const bool conjugates = c.op().name != "MatMul";
  const auto element = [=](const T* matrix, const Stack& stack, int64_t row, int64_t rows, int64_t column,
                           int64_t columns) {
    if (!stack.transposed) return matrix[row * columns + column];
    const T value = matrix[column * rows + row];
    if constexpr (std::is_class_v<T>) {
      if (conjugates) return std::conj(value);
    }
    return value;
  };
  return [=](const StepContext& s) {
    s.parallel_for(p.batch.size() * p.rows, row_cost, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T* left = s.input<T>(0) + p.left.matrix_for(row / p.rows, p.batch) * p.left.matrix_size;
        const T* right = s.input<T>(1) + p.right.matrix_for(row / p.rows, p.batch) * p.right.matrix_size;
        const int64_t columns = p.columns;
        T* out = s.output<T>(0) + row * columns;
        std::fill_n(out, columns, T{});
        for (int64_t k = 0; k < p.depth; ++k) {
          const T x = element(left, p.left, row % p.rows, p.rows, k, p.depth);
          for (int64_t j = 0; j < columns; ++j) out[j] += x * element(right, p.right, k, p.depth, j, columns);
        }
      }
    });
  };
}

Step prepare_matmul(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const Products products(c);
  return dispatch<float, double, int32_t, int64_t, Complex64, Complex128>(c.input_dtype(0), [&]<class T>() {
    if constexpr (std::is_floating_point_v<T>) {
      return prepare_tuned<T>(c, products);
    } else if constexpr (std::is_integral_v<T>) {
      return prepare_generic<std::make_unsigned_t<T>>(c, products);
    } else {
      return prepare_generic<T>(c, products);
    }
  });
}

}  // namespace

void add_matmul_kernels(KernelTable& table) {
  table.add({"MatMul", "BatchMatMul", "BatchMatMulV2"}, widening<prepare_matmul>);
}

}  // namespace tensorrill
