// Einsum as one stack of matrix products, between copies that order the axes for it.

#include "ops/einsum.h"

#include <algorithm>

#include "kernels/cpu/products.h"
#include "kernels/cpu/strided_copy.h"

namespace tensorrill::core {
namespace {

using Labels = Equation::Labels;

bool has(const Labels& labels, int label) { return std::ranges::count(labels, label) > 0; }

Labels joined(Labels labels, const Labels& second, const Labels& third) {
  for (const Labels* more : {&second, &third}) labels.insert(labels.end(), more->begin(), more->end());
  return labels;
}

// A label that the source lacks repeats it, and one that it has twice takes its diagonal.
StridedCopy reordering(DType dtype, const Equation& equation, const Labels& from, const Shape& shape,
                       const Labels& to) {
  const Dims own = broadcast_strides(shape, shape.rank());
  const Shape target = equation.sizes_of(to);
  Dims strides(to.size(), 0);
  for (size_t axis = 0; axis < from.size(); ++axis)
    strides[std::ranges::find(to, from[axis]) - to.begin()] += own[axis];
  return {dtype, target.dims(), {.strides = strides}, {.strides = target.strides()}};
}

template <class T>
Step prepare_products(PrepareContext& c) {
  Equation equation(c);
  equation.inputs.resize(2);  // A lone input is multiplied by the scalar 1.
  Labels batch, rows, depth, columns;
  for (const int label : equation.output) {
    const bool is_left = has(equation.inputs[0], label);
    (is_left && has(equation.inputs[1], label) ? batch : is_left ? rows : columns).push_back(label);
  }
  for (const auto& [label, size] : equation.sizes) {
    if (!has(equation.output, label)) depth.push_back(label);
  }
  const auto size_of_all = [&](const Labels& labels) {
    const Shape shape = equation.sizes_of(labels);
    shape.validate();
    return shape.size();
  };
  const Labels left = joined(batch, rows, depth), right = joined(batch, depth, columns),
               product = joined(batch, rows, columns);
  const int64_t count = size_of_all(batch), m = size_of_all(rows), k = size_of_all(depth),
                n = size_of_all(columns);
  if (k == 0)
    return [](const StepContext& s) { std::fill_n(s.output<T>(0), s.output_tensor(0).size(), T()); };

  const simd::Gemm<T> gemm(m, k, n);
  c.set_cost({gemm.cycles_per_task() * static_cast<double>(gemm.tasks() * count)});
  ScratchPlan<T> scratch(c);
  const std::array offsets = {scratch.reserve(size_of_all(left)), scratch.reserve(size_of_all(right)),
                              scratch.reserve(multiply_dims(count, gemm.packed_size())),
                              scratch.reserve(size_of_all(product))};
  const DType dtype = dtype_of<T>();
  const std::array copies = {
      reordering(dtype, equation, equation.inputs[0], c.input_shape(0), left),
      reordering(dtype, equation, equation.inputs[1], c.num_inputs() > 1 ? c.input_shape(1) : Shape(), right),
      reordering(dtype, equation, product, equation.sizes_of(product), equation.output)};
  return [=](const StepContext& s) {
    static constexpr T kOne = 1;
    const auto part = [&](int i) { return s.scratch<T>() + offsets[i]; };
    const auto copy = [&](int i, const T* from, T* to) {
      copies[i].copy(reinterpret_cast<const std::byte*>(from), reinterpret_cast<std::byte*>(to));
    };
    copy(0, s.input<T>(0), part(0));
    copy(1, s.num_inputs() > 1 ? s.input<T>(1) : &kOne, part(1));
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t panel = 0; panel < gemm.panels(); ++panel)
        gemm.pack(part(1) + i * k * n, n, false, part(2) + i * gemm.packed_size(), panel);
    }
    run_products(s, gemm, count, [&](int64_t i) -> typename simd::Gemm<T>::Operands {
      return {.left = part(0) + i * m * k,
              .weights = part(2) + i * gemm.packed_size(),
              .out = part(3) + i * m * n};
    });
    copy(2, part(3), s.output<T>(0));
  };
}

Step prepare_einsum(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() { return prepare_products<T>(c); });
}

}  // namespace

void add_einsum_kernels(KernelTable& table) { table.add("Einsum", widening<prepare_einsum>); }

}  // namespace tensorrill::core
