#include "kernels/cpu/matrix_batch.h"

#include <array>

namespace tensorrill::core {
namespace {

constexpr int kMaxOperands = 4;

MatrixItem::Layout layout_of(const Shape& shape, int batch_rank) {
  if (shape.size() == 0 && shape.rank() != batch_rank + 2) return {.rows = 0, .cols = 0};
  return {.rows = shape.rank() == batch_rank + 2 ? shape[batch_rank] : 1,
          .cols = shape.rank() > batch_rank ? shape.back() : 1};
}

}  // namespace

Step prepare_matrix_batch(PrepareContext& c, DType work, double cycles,
                          std::function<void(const MatrixItem&)> run) {
  const int batch_rank = c.input_shape(0).rank() - 2;
  const int outputs = c.num_outputs();
  bool has_results = false;
  for (int i = 0; i < outputs; ++i) has_results |= c.output_shape(i).size() > 0;
  if (!has_results) return {};
  const int64_t count = c.input_shape(0).size(0, batch_rank);
  c.set_cost({cycles * static_cast<double>(count)});

  return [=, run = std::move(run)](const StepContext& s) {
    std::array<Tensor, kMaxOperands> wide_inputs;
    std::array<Tensor, kMaxOperands> wide_outputs;
    std::array<MatrixItem::Layout, kMaxOperands> input_layouts;
    std::array<MatrixItem::Layout, kMaxOperands> output_layouts;
    for (int i = 0; i < s.num_inputs(); ++i) {
      const Tensor& input = s.input_tensor(i);
      wide_inputs[i] = input.dtype() == work ? input : input.converted(work);
      input_layouts[i] = layout_of(input.shape(), batch_rank);
      input_layouts[i].data = wide_inputs[i].data();
    }
    for (int i = 0; i < outputs; ++i) {
      const Tensor& output = s.output_tensor(i);
      const DType dtype = is_integer(output.dtype()) ? DType::kInt64 : work;
      if (dtype != output.dtype()) wide_outputs[i] = Tensor(dtype, output.shape());
      output_layouts[i] = layout_of(output.shape(), batch_rank);
      output_layouts[i].data = wide_outputs[i] ? wide_outputs[i].data() : s.output(i);
    }

    // The threads share either the batch or each matrix.
    const int inner_threads = 2 * count <= s.threads() ? s.threads() : 1;
    parallel_for(s.threads() / inner_threads, count, Cost::per_item(cycles), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        run(MatrixItem(s, input_layouts.data(), output_layouts.data(), i, inner_threads));
      }
    });

    for (int i = 0; i < outputs; ++i) {
      const Tensor& wide = wide_outputs[i];
      if (wide) convert(wide.dtype(), wide.data(), s.output_tensor(i).dtype(), s.output(i), wide.size());
    }
  };
}

}  // namespace tensorrill::core
