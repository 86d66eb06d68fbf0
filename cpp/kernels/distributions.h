// Draws by rejection from the gamma and Poisson distributions, using a stream's words as TensorFlow does.
#pragma once

#include "kernels/functors.h"
#include "kernels/philox.h"

namespace tensorrill::core {

// Hands out uniform or normal numbers from a stream that it may share, each block's last number first.
template <class T, bool kIsNormal = false>
class BlockDraws {
 public:
  explicit BlockDraws(Philox& philox) : philox_(philox) {}

  T next() {
    if (left_ == 0) {
      RandomWords words(philox_);
      philox_ = philox_.skipped(1);
      if constexpr (kIsNormal) {
        values_ = normal_pair<T>(words);
      } else {
        for (T& value : values_) value = uniform<T>(words);
      }
      left_ = values_.size();
    }
    return values_[--left_];
  }

 private:
  Philox& philox_;
  std::array<T, sizeof(Philox::Block) / sizeof(T)> values_ = {};
  size_t left_ = 0;
};

// Marsaglia and Tsang's method.
inline double draw_gamma(Philox philox, double alpha) {
  if (!(alpha > 0) || std::isinf(alpha)) return alpha >= 0 ? alpha : std::numeric_limits<double>::quiet_NaN();
  BlockDraws<double> uniforms(philox);
  if (alpha == 1) return -std::log(1 - uniforms.next());
  BlockDraws<double, true> normals(philox);
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  const double c = 1.0 / 3 / std::sqrt(d);
  while (true) {
    const double x = normals.next();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = uniforms.next();
    if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < 0.5 * x * x + d * (1 - v + std::log(v))) {
      return alpha < 1 ? d * v * std::pow(uniforms.next(), 1 / alpha) : d * v;
    }
  }
}

// Knuth's method for small rates, and otherwise Hörmann's transformed rejection.
template <class T>
T draw_poisson(Philox philox, T rate) {
  if (!std::isfinite(rate)) return rate;
  BlockDraws<T> uniforms(philox);
  if (rate < 10) {
    const T limit = std::exp(-rate);
    T count = 0;
    T product = uniforms.next();
    while (product > limit) {
      product *= uniforms.next();
      ++count;
    }
    return count;
  }
  const T b = T(0.931) + T(2.53) * std::sqrt(rate);
  const T a = T(-0.059) + T(0.02483) * b;
  while (true) {
    const T u = uniforms.next() - T(0.5);
    const T v = uniforms.next();
    const T margin = T(0.5) - std::abs(u);
    const T k = std::floor((2 * a / margin + b) * u + rate + T(0.43));
    if (margin >= T(0.07) && v <= T(0.9277) - T(3.6224) / (b - 2)) return k;
    if (!(k >= 0) || (margin < T(0.013) && v > margin)) continue;
    const T height = v * (T(1.1239) + T(1.1328) / (b - T(3.4))) / (a / (margin * margin) + b);
    if (std::log(height) <= -rate + k * std::log(rate) - functors::kLgamma(k + 1)) return k;
  }
}

}  // namespace tensorrill::core
