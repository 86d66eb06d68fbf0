#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "device/kernel.h"

// What the CTC loss and its decoders share. Logits are [time, batch, classes], and the last class is the
// blank.
namespace tensorrill::core::ctc {

inline constexpr double kLogZero = -std::numeric_limits<double>::infinity();

inline double log_add(double a, double b) {
  if (a == kLogZero || b == kLogZero) return std::max(a, b);
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

template <class T>
void log_softmax(const T* logits, std::span<double> out) {
  const double largest = *std::max_element(logits, logits + out.size());
  double total = 0;
  for (size_t i = 0; i < out.size(); ++i) total += std::exp(logits[i] - largest);
  const double shift = largest + std::log(total);
  for (size_t i = 0; i < out.size(); ++i) out[i] = logits[i] - shift;
}

inline std::vector<int64_t> checked_lengths(const Tensor& lengths, int64_t time, Code code) {
  std::vector<int64_t> values = lengths.ints();
  for (size_t b = 0; b < values.size(); ++b) {
    if (values[b] < 0 || values[b] > time)
      fail(code, "sequence_length({}) <= {} must hold, and not be negative, but it is {}", b, time,
           values[b]);
  }
  return values;
}

}  // namespace tensorrill::core::ctc
