#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/fusion.h"
#include "simd/vector_routines.h"

namespace tensorrill::core {

// The sources that every compiled program has. The kernel numbers its own from kFirstInputSource.
inline constexpr uint32_t kTemporarySource = 0;
inline constexpr uint32_t kScalarSource = 1;
inline constexpr uint32_t kFirstInputSource = 2;

// Where a program finds one of its inputs.
struct VectorInput {
  std::optional<float> constant;  // If set, nothing else matters.
  simd::OperandKind kind = simd::OperandKind::kArray;
  uint32_t source = 0;
  uint32_t offset = 0;
  bool is_bool = false;  // Then it is no constant and has no offset.
};

struct VectorCode {
  std::vector<simd::Operation> operations;
  std::vector<simd::ElementLoop> calls;
  std::vector<float> scalars;
  size_t temporary_floats = 0;
  double cycles_per_element = 0;
};

// Turns element-wise ops on float32 and bool into a program for the vector routines' accumulator machine, in
// time proportional to their number.
VectorCode compile_vector_code(std::span<const Instruction> instructions,
                               std::span<const VectorInput> inputs);

}  // namespace tensorrill::core
