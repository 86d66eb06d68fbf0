#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/kernel.h"
#include "kernels/cpu/indices.h"
#include "simd/loss_routines.h"
#include "simd/vector_routines.h"

namespace tensorrill::core {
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
Step over_rows(PrepareContext& c, const Shape& shape, Body body) {
  const int64_t rows = shape.outer_size();
  const Cost cost = Cost::per_item(static_cast<double>(shape.back() * (sizeof(T) == 4 ? 2 : 40) + 40));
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
    return over_rows<T>(c, c.output_shape(0), [=](const StepContext& s, int64_t begin, int64_t end) {
      softmax_rows<kLog>(s.input<T>(0) + begin * length, s.output<T>(0) + begin * length, end - begin,
                         length);
    });
  });
}

// An operand of at most two dimensions, broadcast to a matrix.
struct Broadcast {
  Broadcast(const Shape& shape, const Shape& matrix)
      : is_whole(shape.size() == matrix.size()),
        length(matrix.back()),
        row_stride(shape.rank() == 2 && shape[0] != 1 ? shape[1] : 0),
        column_stride(shape.rank() > 0 && shape.back() != 1 ? 1 : 0) {}

  // Rows [begin, end), which are written to `room` unless the operand holds them as they are.
  template <class T>
  const T* rows(const T* operand, int64_t begin, int64_t end, T* room) const {
    if (is_whole) return operand + begin * length;
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t i = 0; i < length; ++i) {
        room[(row - begin) * length + i] = operand[row * row_stride + i * column_stride];
      }
    }
    return room;
  }

  bool is_whole;
  int64_t length;
  int64_t row_stride;
  int64_t column_stride;
};

void cross_entropy(const simd::CrossEntropy<float>& pass) { simd::loss_routines().cross_entropy(pass); }

void cross_entropy(const simd::CrossEntropy<double>& pass) {
  softmax_rows<true>(pass.logits, pass.backprop, pass.rows, pass.length);
  for (int64_t row = 0; row < pass.rows; ++row) {
    double loss = 0;
    for (int64_t i = 0; i < pass.length; ++i) {
      double& value = pass.backprop[row * pass.length + i];
      const bool is_dense = pass.classes == nullptr;
      const double label = is_dense ? pass.labels[row * pass.length + i] : (i == pass.classes[row] ? 1 : 0);
      if (is_dense || label != 0) loss -= label * value;
      value = std::exp(value) - label;
    }
    pass.losses[row] = loss;
  }
}

template <class T>
Step prepare_dense_loss(PrepareContext& c) {
  const Shape& shape = c.output_shape(1);
  const int64_t length = shape.back();
  if (length == 0)
    return [rows = shape[0]](const StepContext& s) { std::fill_n(s.output<T>(0), rows, T{0}); };
  const Broadcast logits(c.input_shape(0), shape);
  const Broadcast labels(c.input_shape(1), shape);
  if (!labels.is_whole) c.request_scratch(shape.size() * sizeof(T));
  return over_rows<T>(c, shape, [=](const StepContext& s, int64_t begin, int64_t end) {
    T* backprop = s.output<T>(1) + begin * length;
    T* room = labels.is_whole ? nullptr : s.scratch<T>() + begin * length;
    cross_entropy(simd::CrossEntropy<T>{.rows = end - begin,
                                        .length = length,
                                        .logits = logits.rows(s.input<T>(0), begin, end, backprop),
                                        .labels = labels.rows(s.input<T>(1), begin, end, room),
                                        .losses = s.output<T>(0) + begin,
                                        .backprop = backprop});
  });
}

template <class T>
Step prepare_sparse_loss(PrepareContext& c) {
  const int64_t length = c.output_shape(1).back();
  request_index_scratch(c, 1);
  Step losses = over_rows<T>(c, c.output_shape(1), [=](const StepContext& s, int64_t begin, int64_t end) {
    cross_entropy(simd::CrossEntropy<T>{.rows = end - begin,
                                        .length = length,
                                        .logits = s.input<T>(0) + begin * length,
                                        .classes = s.scratch<int64_t>() + begin,
                                        .losses = s.output<T>(0) + begin,
                                        .backprop = s.output<T>(1) + begin * length});
  });
  return [length, losses = std::move(losses)](const StepContext& s) {
    read_labels(s, length);
    losses(s);
  };
}

template <bool kSparse>
Step prepare_cross_entropy(PrepareContext& c) {
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() {
    return kSparse ? prepare_sparse_loss<T>(c) : prepare_dense_loss<T>(c);
  });
}

double sum_of_squares(const float* x, int64_t count) {
  return simd::loss_routines().sum_of_squares(x, count);
}

double sum_of_squares(const double* x, int64_t count) {
  constexpr int kChains = 8;  // Independent sums, which the compiler can vectorise.
  std::array<double, kChains> sums{};
  int64_t i = 0;
  for (; i + kChains <= count; i += kChains) {
    for (int k = 0; k < kChains; ++k) sums[k] += x[i + k] * x[i + k];
  }
  for (; i < count; ++i) sums[0] += x[i] * x[i];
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
      s.parallel_for(blocks, Cost::per_item(kBlock / 4.0), [&](int64_t begin, int64_t end) {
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

}  // namespace tensorrill::core
