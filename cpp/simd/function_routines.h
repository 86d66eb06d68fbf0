// Functions along arrays that the interpreter of vector_routines.h has no opcode for.
#pragma once

#include "simd/vector_routines.h"

namespace tensorrill::core::simd {

struct FunctionLoops {
  const char* op;
  ElementLoop float32;  // Null if there is an opcode.
  ElementLoop float64;
};

struct FunctionRoutines {
  const FunctionLoops* begin;
  const FunctionLoops* end;
  // Between float16 and float32. Null if the instruction set cannot.
  ElementLoop from_halves;
  ElementLoop to_halves;
};

TENSORRILL_PER_ISA(extern const FunctionRoutines kFunctionRoutines)

inline const FunctionRoutines& function_routines() { return TENSORRILL_ACTIVE(kFunctionRoutines); }

}  // namespace tensorrill::core::simd
