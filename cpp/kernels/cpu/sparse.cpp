// Kernels on sparse tensors. SparseTensorDenseAdd is among the scatters in segment.cpp.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/kernel.h"
#include "kernels/cpu/indices.h"
#include "kernels/cpu/strided_copy.h"

namespace tensorrill {
namespace {

using Coordinates = std::span<const int64_t>;

// The int64 indices of a sparse tensor.
struct Entries {
  explicit Entries(const Tensor& indices)
      : data(indices.data<int64_t>()), count(indices.shape()[0]), rank(indices.shape()[1]) {}

  Coordinates operator[](int64_t i) const { return {data + i * rank, static_cast<size_t>(rank)}; }

  std::vector<int64_t> row_major_order() const {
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

  const int64_t* data;
  int64_t count;
  int64_t rank;
};

int64_t flat_position(Coordinates coordinates, const Shape& shape, int64_t entry) {
  int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= shape[axis]) {
      fail(Code::kInvalidArgument, "indices[{}] = [{}] is out of bounds: need 0 <= index < {}", entry,
           join(coordinates, ","), shape);
    }
    position = position * shape[axis] + coordinates[axis];
  }
  return position;
}

Shape dense_shape(const Tensor& sizes) {
  const std::vector<int64_t> dims = sizes.ints();
  return Dims(dims.begin(), dims.end());
}

Step prepare_sparse_to_dense(PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  const DType dtype = c.output_dtype(0);
  const int64_t count = c.input_shape(0).rank() > 0 ? c.input_shape(0)[0] : 1;
  const bool has_one_value = c.input_shape(2).rank() == 0;
  const bool validates = c.attr<bool>("validate_indices");
  const RowGather element(dtype, 1);
  request_index_scratch(c, 0);
  return [=](const StepContext& s) {
    if (shape.size() > 0) repeated(dtype, shape.size()).copy(s.input(3), s.output(0));
    const Coordinates indices = read_indices(s, 0);
    int64_t previous = -1;
    for (int64_t i = 0; i < count; ++i) {
      const Coordinates coordinates = indices.subspan(i * shape.rank(), shape.rank());
      const int64_t position = flat_position(coordinates, shape, i);
      if (validates && position <= previous) {
        fail(Code::kInvalidArgument, "indices[{}] = [{}] is {}", i, join(coordinates, ","),
             position == previous ? "repeated" : "out of order");
      }
      previous = position;
      const int64_t value = has_one_value ? 0 : i;
      element(s.input(2), &value, 1, s.output(0) + position * element.row_bytes());
    }
  };
}

template <class T>
T conjugate_if(bool wanted, T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return wanted ? std::conj(value) : value;
  }
}

struct SparseProduct {
  bool adjoint_a;
  bool adjoint_b;
  int64_t rows;
  int64_t inner;
  int64_t cols;

  // Computes the rows in [begin, end), each from its entries in their given order.
  template <class T>
  void multiply(Coordinates indices, const T* values, const T* b, T* out, int64_t begin, int64_t end) const {
    const int64_t width = cols;
    std::fill(out + begin * width, out + end * width, T());
    for (size_t i = 0; i < indices.size() / 2; ++i) {
      const int64_t m = indices[2 * i + (adjoint_a ? 1 : 0)];
      const int64_t k = indices[2 * i + (adjoint_a ? 0 : 1)];
      if (m < begin || m >= end) continue;
      const T value = conjugate_if(adjoint_a, values[i]);
      T* row = out + m * width;
      if (adjoint_b) {
        for (int64_t n = 0; n < width; ++n) row[n] += value * conjugate_if(true, b[n * inner + k]);
      } else {
        for (int64_t n = 0; n < width; ++n) row[n] += value * b[k * width + n];
      }
    }
  }
};

Step prepare_sparse_matmul(PrepareContext& c) {
  const bool adjoint_b = c.attr<bool>("adjoint_b");
  const SparseProduct product{c.attr<bool>("adjoint_a"), adjoint_b, c.output_shape(0)[0],
                              c.input_shape(3)[adjoint_b ? 1 : 0], c.output_shape(0)[1]};
  const Shape a = product.adjoint_a ? Shape{product.inner, product.rows} : Shape{product.rows, product.inner};
  const double cycles =
      static_cast<double>(c.input_shape(1).size()) * (4 + static_cast<double>(product.cols) / 2);
  c.set_cost({cycles + static_cast<double>(c.output_shape(0).size())});
  request_index_scratch(c, 0);
  return dispatch<float, double, int32_t, int64_t, Complex64, Complex128>(
      c.output_dtype(0), [&]<class T>() -> Step {
        return [product, a, cycles](const StepContext& s) {
          const Coordinates indices = read_indices(s, 0);
          for (int64_t i = 0; i < std::ssize(indices) / 2; ++i)
            flat_position(indices.subspan(2 * i, 2), a, i);
          // Each band of rows scans every entry, so there are no more bands than threads.
          const int64_t bands = s.threads();
          const int64_t height = product.rows / bands + 1;
          s.parallel_for(bands, Cost::per_item(cycles / static_cast<double>(bands)),
                         [&](int64_t begin, int64_t end) {
                           product.multiply(indices, s.input<T>(1), s.input<T>(3), s.output<T>(0),
                                            std::min(begin * height, product.rows),
                                            std::min(end * height, product.rows));
                         });
        };
      });
}

Step prepare_sparse_reorder(PrepareContext& c) {
  const RowGather indices(DType::kInt64, c.input_shape(0)[1]);
  const RowGather values(c.input_dtype(1), 1);
  return [indices, values](const StepContext& s) {
    const std::vector<int64_t> order = Entries(s.input_tensor(0)).row_major_order();
    indices(s.input(0), order.data(), std::ssize(order), s.output(0));
    values(s.input(1), order.data(), std::ssize(order), s.output(1));
  };
}

Step prepare_sparse_reshape(PrepareContext& c) {
  const Shape old_shape = dense_shape(c.input_value(1));
  Shape shape = dense_shape(c.input_value(2));
  if (auto* open = std::ranges::find(shape.dims(), kUnknown); open != shape.dims().end()) {
    *open = 1;
    *open = old_shape.size() / shape.size();
  }
  return [old_shape, shape](const StepContext& s) {
    const Entries entries(s.input_tensor(0));
    auto* out = s.output<int64_t>(0);
    for (int64_t i = 0; i < entries.count; ++i, out += shape.rank()) {
      int64_t position = flat_position(entries[i], old_shape, i);
      for (int axis = shape.rank() - 1; axis >= 0; position /= shape[axis--])
        out[axis] = position % shape[axis];
    }
    std::ranges::copy(shape.dims(), s.output<int64_t>(1));
  };
}

// Merges two lists of entries that are in row-major order.
template <class T>
void add_sparse(const StepContext& s) {
  if (!s.input_tensor(2).has_same_contents(s.input_tensor(5))) {
    fail(Code::kInvalidArgument, "Operands' shapes do not match: {} and {}", dense_shape(s.input_tensor(2)),
         dense_shape(s.input_tensor(5)));
  }
  const Entries a(s.input_tensor(0));
  const Entries b(s.input_tensor(3));
  const double threshold = s.input_tensor(6).as_double();
  Tensor indices(DType::kInt64, {a.count + b.count, a.rank});
  Tensor values(dtype_of<T>(), {a.count + b.count});
  int64_t count = 0;
  for (int64_t i = 0, j = 0; i < a.count || j < b.count;) {
    const bool has_both = i < a.count && j < b.count;
    const bool takes_a = has_both ? !std::ranges::lexicographical_compare(b[j], a[i]) : i < a.count;
    const bool takes_b = has_both ? !takes_a || std::ranges::equal(a[i], b[j]) : !takes_a;
    std::ranges::copy(takes_a ? a[i] : b[j], indices.data<int64_t>() + count * a.rank);
    const T sum = (takes_a ? s.input<T>(1)[i++] : T()) + (takes_b ? s.input<T>(4)[j++] : T());
    if (!takes_a || !takes_b || static_cast<double>(std::abs(sum)) >= threshold)
      values.data<T>()[count++] = sum;
  }
  s.output_tensor(0) = indices.view({count, a.rank});
  s.output_tensor(1) = values.view({count});
  std::copy_n(s.input<int64_t>(2), a.rank, s.output<int64_t>(2));
}

Step prepare_sparse_add(PrepareContext& c) {
  return dispatch<float, double, int32_t, int64_t, Complex64, Complex128>(
      c.output_dtype(1), []<class T>() { return &add_sparse<T>; });
}

template <class T>
void softmax_sparse(const StepContext& s) {
  const Entries entries(s.input_tensor(0));
  const std::vector<int64_t> order = entries.row_major_order();
  const auto line = [&](int64_t i) { return entries[order[i]].first(entries.rank - 1); };
  const T* logits = s.input<T>(1);
  T* out = s.output<T>(0);
  for (int64_t begin = 0, end = 0; begin < entries.count; begin = end) {
    T largest = logits[order[begin]];
    for (end = begin + 1; end < entries.count && std::ranges::equal(line(begin), line(end)); ++end) {
      largest = std::max(largest, logits[order[end]]);
    }
    const Coordinates members = Coordinates(order).subspan(begin, end - begin);
    T sum = 0;
    for (const int64_t i : members) sum += out[i] = std::exp(logits[i] - largest);
    for (const int64_t i : members) out[i] /= sum;
  }
}

Step prepare_sparse_softmax(PrepareContext& c) {
  return dispatch<float, double>(c.output_dtype(0), []<class T>() { return &softmax_sparse<T>; });
}

// The element of a dense tensor that broadcasts to these coordinates.
int64_t broadcast_position(Coordinates coordinates, const Shape& shape, int64_t entry) {
  Dims own;
  for (const int64_t coordinate : coordinates.last(shape.rank())) {
    own.push_back(shape.dims()[own.size()] == 1 ? 0 : coordinate);
  }
  return flat_position({own.begin(), own.end()}, shape, entry);
}

Step prepare_sparse_dense_cwise(PrepareContext& c) {
  const bool divides = c.op().name == "SparseDenseCwiseDiv";
  return dispatch<float, double, int32_t, int64_t, Complex64, Complex128>(
      c.output_dtype(0), [&]<class T>() -> Step {
        return [divides, dense = c.input_shape(3)](const StepContext& s) {
          const Entries entries(s.input_tensor(0));
          for (int64_t i = 0; i < entries.count; ++i) {
            const T other = s.input<T>(3)[broadcast_position(entries[i], dense, i)];
            s.output<T>(0)[i] = divides ? s.input<T>(1)[i] / other : s.input<T>(1)[i] * other;
          }
        };
      });
}

}  // namespace

void add_sparse_kernels(KernelTable& table) {
  table.add({"SparseDenseCwiseMul", "SparseDenseCwiseDiv"}, widening<prepare_sparse_dense_cwise>);
  table.add("SparseToDense", prepare_sparse_to_dense);
  table.add("SparseTensorDenseMatMul", widening<prepare_sparse_matmul>);
  table.add("SparseReorder", prepare_sparse_reorder);
  table.add("SparseReshape", prepare_sparse_reshape);
  table.add("SparseAdd", widening<prepare_sparse_add>);
  table.add("SparseSoftmax", widening<prepare_sparse_softmax>);
}

}  // namespace tensorrill
