#include "simd/isa/combine.h"
#include "simd/loss_routines.h"

namespace tensorrill::core::simd::TENSORRILL_ISA {
namespace {

// With the logits shifted so that the largest is zero, a row's loss is `mass * log(total) - agreement`.
struct RowSums {
  float total;      // Of the logits' exponentials.
  float mass;       // Of the labels.
  float agreement;  // Of their products with the logits.
};

template <bool kDense>
TENSORRILL_INLINE RowSums cross_entropy_row(const CrossEntropy<float>& p, int64_t row) {
  constexpr int64_t kSummedAtOnce = int64_t{64} * kWidth;  // Bounds the rounding error of long rows.
  const int64_t rest = p.length % kWidth;
  const int64_t whole = p.length - rest;
  const float* logits = p.logits + row * p.length;
  const float* labels = kDense ? p.labels + row * p.length : nullptr;
  float* out = p.backprop + row * p.length;

  const float largest = reduce_row<Max>(logits, p.length);
  const Floats tail = rest > 0 ? exp(load_padded(logits + whole, rest, -kInfinity) - largest) : Floats{};
  const Floats tail_labels = kDense ? load_partial(labels + whole, rest) : Floats{};
  Floats total = tail;
  Floats mass = tail_labels;
  Floats agreement = tail_labels * (load_padded(logits + whole, rest, largest) - largest);
  for (int64_t begin = 0; begin < whole; begin += kSummedAtOnce) {
    Floats parts[3] = {};
    for (int64_t i = begin; i < min(whole, begin + kSummedAtOnce); i += kWidth) {
      const Floats shifted = load(logits + i) - largest;
      const Floats power = exp(shifted);
      parts[0] += power;
      if constexpr (kDense) {
        parts[1] += load(labels + i);
        parts[2] += load(labels + i) * shifted;
      }
      store(out + i, power);
    }
    total += parts[0];
    mass += parts[1];
    agreement += parts[2];
  }

  const float sum = combine_lanes<Sum>(total);
  const float norm = 1 / sum;
  for (int64_t i = 0; i < whole; i += kWidth) {
    store(out + i, load(out + i) * norm - (kDense ? load(labels + i) : Floats{}));
  }
  if (rest > 0) store_partial(out + whole, tail * norm - tail_labels, rest);
  if constexpr (kDense) return {sum, combine_lanes<Sum>(mass), combine_lanes<Sum>(agreement)};
  return {sum, 1, logits[p.classes[row]] - largest};
}

// Rows are taken in groups that share one vector of logarithms.
template <bool kDense>
void cross_entropy_rows(const CrossEntropy<float>& pass) {
  const CrossEntropy<float> p = pass;
  for (int64_t first = 0; first < p.rows; first += kWidth) {
    const int64_t count = min<int64_t>(p.rows - first, kWidth);
    float totals[kWidth] = {};
    float masses[kWidth] = {};
    float agreements[kWidth] = {};
    for (int64_t i = 0; i < count; ++i) {
      const RowSums sums = cross_entropy_row<kDense>(p, first + i);
      totals[i] = sums.total;
      masses[i] = sums.mass;
      agreements[i] = sums.agreement;
    }
    store_partial(p.losses + first, load(masses) * log(load(totals)) - load(agreements), count);
    if constexpr (!kDense) {
      for (int64_t row = first; row < first + count; ++row) p.backprop[row * p.length + p.classes[row]] -= 1;
    }
  }
}

void cross_entropy(const CrossEntropy<float>& pass) {
  pass.classes == nullptr ? cross_entropy_rows<true>(pass) : cross_entropy_rows<false>(pass);
}

float sum_of_squares(const float* x, int64_t count) {
  const int64_t vectors = count / kWidth;
  const Floats tail = load_partial(x + vectors * kWidth, count % kWidth);
  const auto square = [=](int64_t i) { return load(x + i * kWidth) * load(x + i * kWidth); };
  return combine_lanes<Sum>(combine_vectors<Sum>(tail * tail, vectors, square));
}

}  // namespace

const LossRoutines kLossRoutines = {.cross_entropy = cross_entropy, .sum_of_squares = sum_of_squares};

}  // namespace tensorrill::core::simd::TENSORRILL_ISA
