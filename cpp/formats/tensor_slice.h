#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/tensor.h"
#include "formats/wire.h"

namespace tensorrill::core {

// A box within a tensor, such as one part of a partitioned variable.
struct TensorSlice {
  static constexpr int64_t kWholeAxis = -1;

  static TensorSlice all_of(const Shape& whole);
  // From a `TensorSliceProto`. Fails unless it lies within `whole`.
  static TensorSlice parse(std::string_view message, const Shape& whole);

  Shape shape_in(const Shape& whole) const;
  MessageWriter serialize() const;
  // What a checkpoint keeps this slice of the tensor `name` under.
  std::string key(std::string_view name) const;

  Dims starts;
  Dims lengths;
};

struct SliceSpec {
  // From text such as "10 4 0,5:-". Nothing if that is empty, which stands for the whole tensor.
  static std::optional<SliceSpec> parse(std::string_view text);

  Shape whole;
  TensorSlice slice;
};

// How many elements two slices of `whole` share.
int64_t overlap(const Shape& whole, const TensorSlice& a, const TensorSlice& b);
// Copies those, between tensors that hold just the slices.
void copy_overlap(const Shape& whole, const TensorSlice& from, const Tensor& source, const TensorSlice& to,
                  Tensor& destination);

}  // namespace tensorrill::core
