#pragma once

#include <span>

#include "device/kernel.h"

// Reading and checking the index inputs of gathers and scatters.
namespace tensorrill {

// Asks for the scratch memory that the functions below use.
void request_index_scratch(PrepareContext& c, int input);

// An integer input of any width as int64, in the step's scratch memory.
std::span<int64_t> read_indices(const StepContext& s, int input);
// The same, but fails unless all are in [0, limit). The error calls the input `name`.
std::span<int64_t> read_indices_below(const StepContext& s, int input, int64_t limit, std::string_view name);
// For an input whose last axis holds coordinates along the first axes of `shape`: the row that each names,
// with those axes flattened. Fails on a coordinate that is out of range.
std::span<int64_t> read_coordinates(const StepContext& s, int input, const Shape& shape);

// Provides an output that holds the given rows of `source`, each of shape `row`.
void output_rows(const StepContext& s, int output, const Tensor& source, std::span<const int64_t> rows,
                 const Shape& row = {});

}  // namespace tensorrill
