#pragma once

#include <span>

#include "device/kernel.h"

// Reading and checking the index inputs of gathers and scatters.
namespace tensorrill::core {

// Asks for the scratch memory that the functions below use.
void request_index_scratch(PrepareContext& c, int input);
size_t index_scratch_bytes(const Shape& indices);

// An integer input of any width as int64, in the step's scratch memory.
std::span<int64_t> read_indices(const StepContext& s, int input);
// The same, but fails unless all are in [0, limit). The error calls the input `name`.
std::span<int64_t> read_indices_below(const StepContext& s, int input, int64_t limit, std::string_view name);
// For an input whose last axis holds coordinates along the first axes of `shape`: the row that each names,
// with those axes flattened. Fails on a coordinate that is out of range.
std::span<int64_t> read_coordinates(const StepContext& s, int input, const Shape& shape);
// Input 1 of an unsorted segment op. A negative id is allowed, and names no segment.
std::span<int64_t> read_segment_ids(const StepContext& s, int64_t segments);
// Input 1 of a sparse cross-entropy.
std::span<int64_t> read_labels(const StepContext& s, int64_t classes);

// The indices of a scatter into a variable, which are input 1: `depth` of them for each row of the updates.
struct ScatterIndices {
  explicit ScatterIndices(const PrepareContext& c);
  // The slices that they name. Fails unless they, and the updates in input 2, suit the variable.
  std::span<int64_t> read(const StepContext& s, const Shape& variable) const;

  Shape rows;
  int64_t depth = 1;
};

// Provides an output that holds the given rows of `source`, each of shape `row`.
void output_rows(const StepContext& s, int output, const Tensor& source, std::span<const int64_t> rows,
                 const Shape& row = {});

}  // namespace tensorrill::core
