#include "ops/pooling.h"

#include "device/kernel.h"
#include "kernels/cpu/image_layout.h"

namespace tensorrill {
namespace {

template <class T>
ImageStep<T> pool_images(PrepareContext& c) {
  const auto sizes = [&](std::string_view name, int input) {
    return c.num_inputs() == 1 ? c.attr<std::vector<int64_t>>(name) : c.input_value(input).ints();
  };
  const Pooling p = describe_pooling(c, c.input_shape(0), sizes("ksize", 1), sizes("strides", 2));
  const simd::WindowRoutines<T>& routines = simd::window_routines<T>();
  const auto pool = c.op().name == "AvgPool" ? routines.average_pool : routines.max_pool;
  const int64_t lines = p.image.images * p.window.y.output;
  const Cost cost = line_cost(p.window, p.image.channels);
  c.set_cost({cost.cycles * static_cast<double>(lines)});
  return [=](const StepContext& s, const T* in, T* out) {
    const simd::WindowPass<T> pass = {p.window.y, p.window.x, p.image.channels, in, out};
    s.parallel_for(lines, cost, [&](int64_t begin, int64_t end) { pool(pass, begin, end); });
  };
}

// Integers are pooled as float64, which holds all but the largest exactly.
Step prepare_integer_pool(PrepareContext& c) {
  if (channels_first(c)) fail(Code::kUnimplemented, "Pooling of integers supports only NHWC");
  return [pool = pool_images<double>(c)](const StepContext& s) {
    const Tensor& input = s.input_tensor(0);
    const Tensor wide = input.converted(DType::kFloat64);
    if (!wide.converted(input.dtype()).has_same_contents(input)) {
      fail(Code::kUnimplemented, "Pooling of integers beyond 2**53 is not supported");
    }
    Tensor pooled(DType::kFloat64, s.output_tensor(0).shape());
    pool(s, wide.data<double>(), pooled.data<double>());
    convert(DType::kFloat64, pooled.data(), input.dtype(), s.output(0), pooled.size());
  };
}

Step prepare_pool(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  if (is_integer(c.input_dtype(0))) return prepare_integer_pool(c);
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() {
    ScratchPlan<T> scratch(c);
    return in_node_layout(c, scratch, 0, pool_images<T>(c));
  });
}

}  // namespace

void add_pooling_kernels(KernelTable& table) {
  table.add({"MaxPool", "MaxPoolV2", "AvgPool"}, widening<prepare_pool>);
}

}  // namespace tensorrill
