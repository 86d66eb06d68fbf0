// Kernels that make a tensor from a few numbers.

#include "device/kernel.h"
#include "kernels/cpu/indices.h"
#include "kernels/cpu/moves.h"

namespace tensorrill::core {
namespace {

template <int kInput>
Step prepare_fill(PrepareContext& c) {
  return prepare_copy(c, {c.output_shape(0).size()}, {.strides = {0}}, kInput);
}

Step prepare_range(PrepareContext& c) {
  const int64_t count = c.output_shape(0).size();
  return dispatch<float, double, int32_t, int64_t>(c.output_dtype(0), [&]<class T>() -> Step {
    return [count](const StepContext& s) {
      T value = *s.input<T>(0);
      const T delta = *s.input<T>(2);
      T* out = s.output<T>(0);
      // A running sum rounds as TensorFlow's does.
      for (int64_t i = 0; i < count; ++i, value += delta) out[i] = value;
    };
  });
}

Step prepare_lin_space(PrepareContext& c) {
  const int64_t last = c.output_shape(0).size() - 1;
  return dispatch<float, double>(c.output_dtype(0), [&]<class T>() -> Step {
    return [last](const StepContext& s) {
      const T start = *s.input<T>(0);
      const T stop = *s.input<T>(1);
      const T step = (stop - start) / static_cast<T>(last);
      T* out = s.output<T>(0);
      for (int64_t i = 1; i < last; ++i) out[i] = start + step * static_cast<T>(i);
      out[last] = stop;
      out[0] = start;
    };
  });
}

Step prepare_one_hot(PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  if (shape.size() == 0) return {};
  const int axis = normalize_axis(c.attr<int64_t>("axis"), shape.rank());
  const int64_t outer = shape.size(0, axis);
  const int64_t depth = shape[axis];
  const int64_t inner = shape.size(axis + 1, shape.rank());
  const RowGather element(c.output_dtype(0), 1);
  request_index_scratch(c, 0);
  return [=, fill = repeated(c.output_dtype(0), shape.size())](const StepContext& s) {
    fill.copy(s.input(3), s.output(0));
    constexpr int64_t kFirst = 0;
    const int64_t* index = read_indices(s, 0).data();
    for (int64_t o = 0; o < outer; ++o) {
      for (int64_t i = 0; i < inner; ++i, ++index) {
        if (*index < 0 || *index >= depth) continue;
        element(s.input(2), &kFirst, 1,
                s.output(0) + ((o * depth + *index) * inner + i) * element.row_bytes());
      }
    }
  };
}

}  // namespace

void add_fill_kernels(KernelTable& table) {
  table.add("Fill", prepare_fill<1>);
  table.add("ZerosLike", prepare_fill<Moves::kZero>);
  table.add("OnesLike", prepare_fill<Moves::kOne>);
  table.add("Range", widening<prepare_range>);
  table.add("LinSpace", widening<prepare_lin_space>);
  table.add("OneHot", prepare_one_hot);
}

}  // namespace tensorrill::core
