#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/kernel.h"
#include "simd/vector_routines.h"

namespace tensorrill {
namespace {

template <bool kLog>
void softmax_rows(const float* in, float* out, int64_t rows, int64_t length) {
  (kLog ? simd::vector_routines().log_softmax : simd::vector_routines().softmax)(in, out, rows, length);
}

template <bool kLog>
void softmax_rows(const double* in, double* out, int64_t rows, int64_t length) {
  for (int64_t row = 0; row < rows; ++row, in += length, out += length) {
    const double top = *std::max_element(in, in + length);
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += std::exp(in[i] - top);
    const double log_sum = std::log(sum);
    for (int64_t i = 0; i < length; ++i) out[i] = kLog ? in[i] - top - log_sum : std::exp(in[i] - top) / sum;
  }
}

// Makes a step that calls `body(s, begin, end)` on ranges of the rows of `shape`.
template <class T, class Body>
Step over_rows(PrepareContext& c, const Shape& shape, int passes, Body body) {
  const int64_t rows = shape.outer_size();
  const Cost cost =
      Cost::per_item(static_cast<double>(passes * (shape.back() * (sizeof(T) == 4 ? 2 : 40) + 30)));
  c.set_cost({cost.cycles * static_cast<double>(rows)});
  return [=](const StepContext& s) {
    s.parallel_for(rows, cost, [&](int64_t begin, int64_t end) { body(s, begin, end); });
  };
}

template <bool kLog>
Step prepare_softmax(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int64_t length = c.output_shape(0).back();
  c.allow_in_place(0);
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() {
    return over_rows<T>(c, c.output_shape(0), 1, [=](const StepContext& s, int64_t begin, int64_t end) {
      softmax_rows<kLog>(s.input<T>(0) + begin * length, s.output<T>(0) + begin * length, end - begin,
                         length);
    });
  });
}

// An operand of at most two dimensions, broadcast to a matrix.
struct Broadcast {
  explicit Broadcast(const Shape& shape)
      : row_stride(shape.rank() == 2 && shape[0] != 1 ? shape[1] : 0),
        column_stride(shape.rank() > 0 && shape.back() != 1 ? 1 : 0) {}

  int64_t at(int64_t row, int64_t column) const { return row * row_stride + column * column_stride; }

  int64_t row_stride;
  int64_t column_stride;
};

template <class T>
Step prepare_dense_loss(PrepareContext& c) {
  const int64_t length = c.output_shape(1).back();
  const Broadcast logits(c.input_shape(0));
  const Broadcast labels(c.input_shape(1));
  return over_rows<T>(c, c.output_shape(1), 3, [=](const StepContext& s, int64_t begin, int64_t end) {
    const auto for_each = [&](auto visit) {
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t i = 0; i < length; ++i) visit(s.output<T>(1)[row * length + i], row, i);
      }
    };
    std::fill(s.output<T>(0) + begin, s.output<T>(0) + end, T{0});
    if (length == 0) return;
    T* values = s.output<T>(1) + begin * length;
    for_each([&](T& value, int64_t row, int64_t i) { value = s.input<T>(0)[logits.at(row, i)]; });
    softmax_rows<true>(values, values, end - begin, length);
    for (int64_t row = begin; row < end; ++row) {
      double loss = 0;
      for (int64_t i = 0; i < length; ++i)
        loss -= s.input<T>(1)[labels.at(row, i)] * values[(row - begin) * length + i];
      s.output<T>(0)[row] = static_cast<T>(loss);
    }
    softmax_rows<false>(values, values, end - begin, length);
    for_each([&](T& value, int64_t row, int64_t i) { value -= s.input<T>(1)[labels.at(row, i)]; });
  });
}

template <class T>
Step prepare_sparse_loss(PrepareContext& c) {
  const int64_t length = c.output_shape(1).back();
  const bool long_labels = c.input_dtype(1) == DType::kInt64;
  return over_rows<T>(c, c.output_shape(1), 2, [=](const StepContext& s, int64_t begin, int64_t end) {
    const auto label_of = [&](int64_t row) {
      return long_labels ? s.input<int64_t>(1)[row] : s.input<int32_t>(1)[row];
    };
    const T* logits = s.input<T>(0) + begin * length;
    T* values = s.output<T>(1);
    softmax_rows<true>(logits, values + begin * length, end - begin, length);
    for (int64_t row = begin; row < end; ++row) {
      if (label_of(row) < 0 || label_of(row) >= length) {
        fail(Code::kInvalidArgument,
             "Received a label value of {} which is outside the valid range of [0, {}).", label_of(row),
             length);
      }
      s.output<T>(0)[row] = 0 - values[row * length + label_of(row)];
    }
    softmax_rows<false>(logits, values + begin * length, end - begin, length);
    for (int64_t row = begin; row < end; ++row) values[row * length + label_of(row)] -= 1;
  });
}

template <bool kSparse>
Step prepare_cross_entropy(PrepareContext& c) {
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() {
    return kSparse ? prepare_sparse_loss<T>(c) : prepare_dense_loss<T>(c);
  });
}

template <class T>
double sum_of_squares(const T* x, int64_t count) {
  constexpr int kChains = 8;  // Independent sums, which the compiler can vectorise.
  std::array<double, kChains> sums{};
  int64_t i = 0;
  for (; i + kChains <= count; i += kChains) {
    for (int k = 0; k < kChains; ++k) sums[k] += static_cast<double>(x[i + k]) * x[i + k];
  }
  for (; i < count; ++i) sums[0] += static_cast<double>(x[i]) * x[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

Step prepare_l2_loss(PrepareContext& c) {
  constexpr int64_t kBlock = 16384;
  const int64_t size = c.input_shape(0).size();
  const int64_t blocks = (size + kBlock - 1) / kBlock;
  c.request_scratch(blocks * sizeof(double));
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      auto* sums = s.scratch<double>();
      s.parallel_for(blocks, Cost::per_item(kBlock), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          sums[i] = sum_of_squares(s.input<T>(0) + i * kBlock, std::min(size - i * kBlock, int64_t{kBlock}));
        }
      });
      *s.output<T>(0) = static_cast<T>(std::accumulate(sums, sums + blocks, 0.0) / 2);
    };
  });
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table.add("Softmax", widening<prepare_softmax<false>>);
  table.add("LogSoftmax", widening<prepare_softmax<true>>);
  table.add("SoftmaxCrossEntropyWithLogits", widening<prepare_cross_entropy<false>>);
  table.add("SparseSoftmaxCrossEntropyWithLogits", widening<prepare_cross_entropy<true>>);
  table.add("L2Loss", widening<prepare_l2_loss>);
}

}  // namespace tensorrill
