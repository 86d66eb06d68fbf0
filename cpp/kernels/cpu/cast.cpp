// Kernels that change or check how numbers are represented.

#include <algorithm>
#include <cmath>

#include "device/kernel.h"

namespace tensorrill {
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
      convert(from, s.input(0) + begin * size_of(from), to, s.output(0) + begin * size_of(to), end - begin);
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

// A quantized integer q stands for (q + shift) * scale + offset.
struct Levels {
  float shift;
  float scale;
  float offset;
};

class Dequantizer {
 public:
  explicit Dequantizer(const PrepareContext& c)
      : mode_(c.attr<std::string>("mode")), narrow_range_(c.attr<bool>("narrow_range")) {
    const DType dtype = c.input_dtype(0);
    const float count = std::ldexp(1.0F, static_cast<int>(8 * size_of(dtype)));
    lowest_ = dtype == DType::kQUInt8 || dtype == DType::kQUInt16 ? 0 : -count / 2;
    highest_ = lowest_ + count - 1;
  }

  Levels levels(float low, float high) const {
    if (mode_ == "SCALED") {
      const float lowest = lowest_ + (narrow_range_ ? 1.0F : 0.0F);
      return {0, lowest_ == 0 ? high / highest_ : std::max(low / lowest, high / highest_), 0};
    }
    const float step = (high - low) / (highest_ - lowest_);
    if (mode_ == "MIN_COMBINED") return {-lowest_, step, low};
    // MIN_FIRST moves the range so that zero is one of the levels.
    return {0, step, (low == high ? low : std::round(low / step) * step) - lowest_ * step};
  }

 private:
  std::string mode_;
  bool narrow_range_;
  float lowest_;
  float highest_;
};

Step prepare_dequantize(PrepareContext& c) {
  if (c.attr<int64_t>("axis") != -1) fail(Code::kUnimplemented, "Dequantize with an axis is not supported");
  if (c.output_dtype(0) != DType::kFloat32) {
    fail(Code::kUnimplemented, "Dequantize to dtype {} is not supported", c.output_dtype(0));
  }
  return [dequantizer = Dequantizer(c), dtype = c.input_dtype(0),
          count = c.input_shape(0).size()](const StepContext& s) {
    const Levels levels = dequantizer.levels(*s.input<float>(1), *s.input<float>(2));
    auto* out = s.output<float>(0);
    s.parallel_for(count, Cost::per_item(1), [&](int64_t begin, int64_t end) {
      convert(dtype, s.input(0) + begin * size_of(dtype), DType::kFloat32, out + begin, end - begin);
      for (int64_t i = begin; i < end; ++i) out[i] = (out[i] + levels.shift) * levels.scale + levels.offset;
    });
  };
}

}  // namespace

void add_cast_kernels(KernelTable& table) {
  table.add("Cast", prepare_cast);
  table.add("CheckNumerics", widening<prepare_check_numerics>);
  table.add("Dequantize", prepare_dequantize);
}

}  // namespace tensorrill
