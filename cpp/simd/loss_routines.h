// Losses, with the gradients that fall out of computing them.
#pragma once

#include <cstdint>

#include "simd/isa.h"

namespace tensorrill::core::simd {

// Softmax cross-entropy over consecutive rows of `length` logits, at least one.
template <class T>
struct CrossEntropy {
  int64_t rows;
  int64_t length;
  const T* logits;
  const T* labels = nullptr;         // Either a distribution for each row,
  const int64_t* classes = nullptr;  // or a number in [0, length).
  T* losses;
  T* backprop;  // The softmax less the labels. With `labels`, it may be `logits`.
};

struct LossRoutines {
  void (*cross_entropy)(const CrossEntropy<float>& pass);
  float (*sum_of_squares)(const float* x, int64_t count);
};

TENSORRILL_PER_ISA(extern const LossRoutines kLossRoutines)

inline const LossRoutines& loss_routines() { return TENSORRILL_ACTIVE(kLossRoutines); }

}  // namespace tensorrill::core::simd
