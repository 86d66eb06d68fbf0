#pragma once

#include <span>
#include <vector>

#include "device/kernel.h"

namespace tensorrill::core {

// Consecutive elements of the output, and the elements of each operand that go with them.
struct Tile {
  int64_t begin;
  int64_t count;
  const void* const* operands;
  std::byte* scratch;
};

// Does the broadcasting and threading of an element-wise kernel, whose loop then sees only flat arrays.
// Long rows are used where they lie. Short ones are packed many to a tile, in which an operand that
// broadcasts is written out in full.
class Tiling {
 public:
  // What the kernel's loop can take.
  enum class Takes : uint8_t {
    kArrays,
    kArraysOrScalars,
    kSingleElements,  // For strings, which cannot be copied as bytes.
  };

  // One of the step's inputs. The shape must broadcast to the output's.
  struct Source {
    int input;
    const Shape* shape;
    size_t element_bytes;
  };

  // The output must not be empty.
  Tiling(const Shape& output, std::span<const Source> sources, Takes takes);

  // Whether tiles give this operand as one element that stands for all.
  bool is_scalar(size_t operand) const { return operands_[operand].is_scalar; }

  void run(const StepContext& s, double cycles_per_element, size_t scratch_bytes,
           FunctionRef<void(const Tile&)> body) const;

 private:
  enum class Access : uint8_t {
    kWhole,     // Has the output's shape.
    kInPlace,   // Broadcasts, but each tile's part is an array or a scalar.
    kRepeated,  // Written out, the same for every tile.
    kGathered,  // Written out for each tile.
  };

  struct Operand {
    int input = 0;
    int64_t element_bytes = 0;
    Access access = Access::kWhole;
    bool is_scalar = false;
    bool varies_in_row = true;
    Dims row_strides = {};  // Along each of `row_dims_`; empty if all rows are the same.
    size_t buffer_offset = 0;
  };

  // A rectangle of the output, seen as a matrix.
  struct Region {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
  };

  void collapse_axes(const Shape& output, std::span<const Source> sources);
  void choose_tiles(Takes takes);
  int64_t row_offset(const Operand& operand, int64_t row) const;
  void write_out(const Operand& operand, const std::byte* data, const Region& region, std::byte* to) const;
  const void* locate(const Operand& operand, const std::byte* data, const Region& region, bool is_first_tile,
                     std::byte* memory) const;

  std::vector<Operand> operands_;
  Dims row_dims_;  // The axes before the last, once neighbours that broadcast alike are merged.
  int64_t rows_ = 1;
  int64_t columns_ = 1;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int64_t tiles_per_row_ = 1;
  int64_t tiles_ = 1;
  size_t memory_bytes_ = 0;  // The operands' addresses, and then their buffers.
};

}  // namespace tensorrill::core
