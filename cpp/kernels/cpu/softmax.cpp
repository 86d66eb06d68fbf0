#include <algorithm>
#include <numeric>

#include "device/kernel.h"
#include "kernels/cpu/indices.h"
#include "simd/row_routines.h"

namespace tensorrill::core {
namespace {

// Makes a step that calls `body(s, begin, end)` on ranges of the rows of `shape`.
template <class T, class Body>
Step over_rows(PrepareContext& c, const Shape& shape, Body body) {
  const int64_t rows = shape.outer_size();
  const Cost cost = Cost::per_item(static_cast<double>(shape.back() * (sizeof(T) == 4 ? 2 : 6) + 40));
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
    const auto softmax = kLog ? simd::row_routines<T>().log_softmax : simd::row_routines<T>().softmax;
    return over_rows<T>(c, c.output_shape(0), [=](const StepContext& s, int64_t begin, int64_t end) {
      softmax(s.input<T>(0) + begin * length, s.output<T>(0) + begin * length, end - begin, length);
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
    simd::row_routines<T>().cross_entropy({.rows = end - begin,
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
    simd::row_routines<T>().cross_entropy({.rows = end - begin,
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
          sums[i] = simd::row_routines<T>().sum_of_squares(s.input<T>(0) + i * kBlock,
                                                           std::min(size - i * kBlock, int64_t{kBlock}));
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
