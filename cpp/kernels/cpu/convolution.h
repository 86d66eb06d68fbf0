#pragma once

#include "kernels/cpu/image_layout.h"
#include "kernels/geometry.h"
#include "simd/winograd.h"

// What convolutions and their gradients share.
namespace tensorrill::core {

// Deals with empty tensors and dtypes, then calls `Kernel::prepare<T>(c, scratch, convolution)`.
template <class Kernel, Computes kComputes>
Step prepare_convolution(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const Convolution conv = convolution_of(c, kComputes);
  const bool has_terms = conv.in_pixels() > 0 && conv.out_pixels() > 0 && conv.taps() > 0 &&
                         conv.in_channels > 0 && conv.out_channels > 0;
  return dispatch<float, double>(c.output_dtype(0), [&]<class T>() {
    if (!has_terms) return prepare_empty_sums<T>(c);
    ScratchPlan<T> scratch(c);
    return Kernel::prepare(c, scratch, conv);
  });
}

// A convolution's input, in which every patch can be read in place. If windows reach over the edge, that is a
// copy with a frame of zeros.
template <class T>
class Patches {
 public:
  Patches(ScratchPlan<T>& scratch, const Convolution& conv);

  // Where each patch starts, and where one group's elements are within a patch.
  simd::Grid origins() const;
  simd::Grid elements() const;
  // What those offsets count from.
  const T* of(const StepContext& s, const T* input) const;

 private:
  Convolution conv_;
  Shape shape_;  // Of the input or its copy: images, z, y, x and channels.
  int64_t copy_offset_ = -1;
};

// Convolves with the filter that is input 1. If `reversed`, that is the filter of the convolution whose
// transpose `conv` is, and there is one group.
template <class T>
ImageStep<T> direct_convolution(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv,
                                bool reversed);

// The convolution or, if `reversed`, its transpose in Winograd's tiles, where that applies and is faster.
std::optional<simd::WinogradTiles> winograd_tiles(const Convolution& conv, bool reversed, bool filter_lasts);

// Like `direct_convolution`.
ImageStep<float> winograd_convolution(PrepareContext& c, ScratchPlan<float>& scratch,
                                      const simd::WinogradTiles& tiles, bool reversed);

}  // namespace tensorrill::core
