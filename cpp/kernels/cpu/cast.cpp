// Kernels that change or check how numbers are represented.

#include <algorithm>
#include <cmath>

#include "device/kernel.h"
#include "simd/convert.h"

namespace tensorrill::core {
namespace {

Step prepare_cast(PrepareContext& c) {
  const DType from = c.input_dtype(0);
  const DType to = c.output_dtype(0);
  if (from == to) return prepare_view(c);
  if (!is_plain(from) || !is_plain(to))
    fail(Code::kUnimplemented, "Cast {} to {} is not supported", from, to);
  const auto is_inexact = [](DType dtype) { return is_floating(dtype) || is_complex(dtype); };
  if (c.attr<bool>("Truncate") && is_inexact(from) && is_inexact(to)) {
    fail(Code::kUnimplemented, "Cast {} to {} with Truncate=true is not supported", from, to);
  }
  const int64_t count = c.input_shape(0).size();
  const Cost cost = Cost::per_item(from == DType::kFloat16 || to == DType::kFloat16 ? 4 : 0.7);
  c.set_cost({cost.cycles * static_cast<double>(count)});
  return [=](const StepContext& s) {
    s.parallel_for(count, cost, [&](int64_t begin, int64_t end) {
      simd::convert(from, s.input(0) + begin * size_of(from), to, s.output(0) + begin * size_of(to),
                    end - begin);
    });
  };
}

Step prepare_check_numerics(PrepareContext& c) {
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() -> Step {
    return [count = c.input_shape(0).size(), message = c.attr<std::string>("message")](const StepContext& s) {
      const T* in = s.input<T>(0);
      int has_nan = 0;
      int has_inf = 0;
      for (int64_t i = 0; i < count; ++i) {
        has_nan |= std::isnan(in[i]);
        has_inf |= std::isinf(in[i]);
      }
      if (has_nan || has_inf) {
        fail(Code::kInvalidArgument, "{} : Tensor had {} values", message,
             has_nan && has_inf ? "Inf and NaN" : (has_nan ? "NaN" : "Inf"));
      }
      std::copy_n(in, count, s.output<T>(0));
    };
  });
}

}  // namespace

void add_cast_kernels(KernelTable& table) {
  table.add("Cast", prepare_cast);
  table.add("CheckNumerics", widening<prepare_check_numerics>);
}

}  // namespace tensorrill::core
