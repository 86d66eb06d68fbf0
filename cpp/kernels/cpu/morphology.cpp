// Grayscale dilation: the largest sum of a pixel and a tap of the filter.

#include <algorithm>
#include <limits>

#include "device/kernel.h"
#include "ops/pooling.h"

namespace tensorrill::core {
namespace {

struct Dilation {
  explicit Dilation(const PrepareContext& c)
      : window(dilation_window(c, c.input_shape(0), c.input_shape(1))),
        images(c.input_shape(0)[0]),
        channels(c.input_shape(0)[3]) {}

  int64_t pixels() const { return images * window.y.output * window.x.output; }
  double taps() const { return static_cast<double>(window.y.taps * window.x.taps); }

  // Calls `visit(input position, filter position)` for each tap of an output pixel that is inside its image.
  template <class Visit>
  void for_each_tap(int64_t pixel, Visit visit) const {
    const simd::WindowAxis& y = window.y;
    const simd::WindowAxis& x = window.x;
    const int64_t line = pixel / x.output;
    const int64_t top = line % y.output * y.stride - y.padding;
    const int64_t left = pixel % x.output * x.stride - x.padding;
    for (int64_t i = 0; i < y.taps; ++i) {
      for (int64_t j = 0; j < x.taps; ++j) {
        const int64_t row = top + i * y.dilation;
        const int64_t column = left + j * x.dilation;
        if (row < 0 || row >= y.input || column < 0 || column >= x.input) continue;
        visit(((line / y.output * y.input + row) * x.input + column) * channels, (i * x.taps + j) * channels);
      }
    }
  }

  Window window;
  int64_t images;
  int64_t channels;
};

Step prepare_dilation(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const Dilation d(c);
  const Cost cost = Cost::per_item(d.taps() * (6 + static_cast<double>(d.channels) / 3));
  c.set_cost({cost.cycles * static_cast<double>(d.pixels())});
  return dispatch<float, double, int32_t, int64_t>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      s.parallel_for(d.pixels(), cost, [&](int64_t begin, int64_t end) {
        const int64_t channels = d.channels;
        for (int64_t pixel = begin; pixel < end; ++pixel) {
          T* __restrict out = s.output<T>(0) + pixel * channels;
          std::fill_n(out, channels, std::numeric_limits<T>::lowest());
          d.for_each_tap(pixel, [=, in = s.input<T>(0), filter = s.input<T>(1)](int64_t at, int64_t tap) {
            for (int64_t k = 0; k < channels; ++k) out[k] = std::max<T>(out[k], in[at + k] + filter[tap + k]);
          });
        }
      });
    };
  });
}

// Each gradient goes to the first pixel or tap that gave the maximum. Threads share out the channels.
Step prepare_dilation_grad(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  constexpr int64_t kGroup = 16;
  const Dilation d(c);
  const bool of_filter = c.op().name.ends_with("Filter");
  const int64_t groups = (d.channels + kGroup - 1) / kGroup;
  const Cost cost = Cost::per_item(d.taps() * static_cast<double>(d.pixels() * 2 * kGroup));
  c.set_cost({cost.cycles * static_cast<double>(groups)});
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      T* out = s.output<T>(0);
      std::fill_n(out, s.output_tensor(0).size(), T{0});
      s.parallel_for(groups, cost, [&](int64_t begin, int64_t end) {
        for (int64_t pixel = 0; pixel < d.pixels(); ++pixel) {
          for (int64_t first = begin * kGroup; first < end * kGroup; first += kGroup) {
            const int64_t count = std::min(d.channels - first, int64_t{kGroup});
            T best[kGroup] = {};
            int64_t winners[kGroup] = {};
            bool has_tap = false;
            d.for_each_tap(pixel, [&](int64_t at, int64_t tap) {
              for (int64_t k = 0; k < count; ++k) {
                const T sum = s.input<T>(0)[at + first + k] + s.input<T>(1)[tap + first + k];
                if (has_tap && !(sum > best[k])) continue;
                best[k] = sum;
                winners[k] = of_filter ? tap : at;
              }
              has_tap = true;
            });
            const T* grad = s.input<T>(2) + pixel * d.channels + first;
            for (int64_t k = 0; k < count && has_tap; ++k) out[winners[k] + first + k] += grad[k];
          }
        }
      });
    };
  });
}

}  // namespace

void add_morphology_kernels(KernelTable& table) {
  table.add("Dilation2D", widening<prepare_dilation>);
  table.add({"Dilation2DBackpropInput", "Dilation2DBackpropFilter"}, widening<prepare_dilation_grad>);
}

}  // namespace tensorrill::core
