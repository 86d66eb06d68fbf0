#pragma once

#include <algorithm>
#include <array>

#include "base/tensor.h"

namespace tensorrill::core {

// The tensors that one step made in a loop's last iterations, or a prepared call's last runs. It hands one
// out again once nothing else refers to it, so a loop variable goes back and forth between two buffers.
class Recycler {
 public:
  // The allocator keeps large blocks itself, and can give them to other steps meanwhile.
  Tensor take(DType dtype, const Shape& shape, Allocator& allocator, bool even_if_large) {
    for (Tensor& kept : kept_) {
      if (kept.dtype() != dtype || kept.shape() != shape || !kept.is_sole_owner()) continue;
      kept.forget_derived();
      return kept;
    }
    Tensor made(dtype, shape, allocator);
    if (is_plain(dtype) && (even_if_large || made.bytes() < kLargeBytes))
      kept_[next_++ % kept_.size()] = made;
    return made;
  }

  // Whether nothing but this recycler shares the elements of `tensor`.
  bool has_lent_only(const Tensor& tensor) const {
    return tensor.owners() == 2 && tensor.spans_buffer() &&
           std::ranges::any_of(kept_, [&](const Tensor& kept) { return kept.data() == tensor.data(); });
  }

  void drop_large() {
    for (Tensor& kept : kept_) {
      if (kept.bytes() >= kLargeBytes) kept = {};
    }
  }

 private:
  std::array<Tensor, 4> kept_;  // More than two, for variables that take each other's places.
  size_t next_ = 0;
};

}  // namespace tensorrill::core
