// Many blocks of a Philox stream at once, as float32 numbers. `kernels/philox.h` does the same one at a time.
#pragma once

#include <cstdint>

#include "simd/isa.h"

namespace tensorrill::core::simd {

struct PhiloxPosition {
  uint64_t key;
  uint64_t stream;
  uint64_t block;
};

// Each writes `count` numbers, one for each word from `start` on.
struct RandomRoutines {
  void (*uniform)(PhiloxPosition start, float* out, int64_t count);
  void (*normal)(PhiloxPosition start, float* out, int64_t count);
};

TENSORRILL_PER_ISA(extern const RandomRoutines kRandomRoutines)

inline const RandomRoutines& random_routines() { return TENSORRILL_ACTIVE(kRandomRoutines); }

}  // namespace tensorrill::core::simd
