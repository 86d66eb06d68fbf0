// The geometry of kernels whose window stays within a channel: pools and depthwise convolutions.
#pragma once

#include "kernels/cuda/indexer.cuh"

namespace tensorrill::core::cuda {

struct Pixel {
  int64_t image;
  int64_t z;
  int64_t y;
  int64_t x;
};

// A batch of volumes in either layout.
class Volumes {
 public:
  Volumes(const gpu::Windows& windows, int64_t channels, int64_t simd::WindowAxis::* size)
      : images_(windows.images),
        channels_(channels),
        depth_(windows.axes[0].*size),
        height_(windows.axes[1].*size),
        width_(windows.axes[2].*size),
        plane_(depth_.value() * height_.value() * width_.value()),
        channels_first_(windows.channels_first) {}

  int64_t pixels() const { return images_ * plane_.value(); }
  int64_t size() const { return pixels() * channels_.value(); }

  __device__ Pixel pixel(int64_t n) const {
    const int64_t x = width_.peel(n);
    const int64_t y = height_.peel(n);
    const int64_t z = depth_.peel(n);
    return {n, z, y, x};
  }

  __device__ Pixel locate(int64_t offset, int64_t& channel) const {
    const int64_t within = channels_first_ ? plane_.peel(offset) : 0;
    channel = channels_.peel(offset);
    return pixel(channels_first_ ? offset * plane_.value() + within : offset);
  }

  __device__ int64_t offset(const Pixel& at, int64_t channel) const {
    const int64_t within = (at.z * height_.value() + at.y) * width_.value() + at.x;
    return channels_first_ ? (at.image * channels_.value() + channel) * plane_.value() + within
                           : (at.image * plane_.value() + within) * channels_.value() + channel;
  }

 private:
  int64_t images_;
  Divisor channels_;
  Divisor depth_;
  Divisor height_;
  Divisor width_;
  Divisor plane_;
  bool channels_first_;
};

// The numbers from `begin` up to `end`.
struct Range {
  int64_t begin;
  int64_t end;
};

class Axis {
 public:
  explicit Axis(const simd::WindowAxis& axis) : axis_(axis), stride_(axis.stride), dilation_(axis.dilation) {}

  __device__ int64_t taps() const { return axis_.taps; }
  __device__ int64_t input_at(int64_t output, int64_t tap) const {
    return output * axis_.stride + tap * axis_.dilation - axis_.padding;
  }
  __device__ bool contains(int64_t input) const { return input >= 0 && input < axis_.input; }

  // The taps of an output that do not fall on padding.
  __device__ Range taps_inside(int64_t output) const {
    const int64_t start = input_at(output, 0);
    return {steps_to(-start, dilation_), std::min(axis_.taps, steps_to(axis_.input - start, dilation_))};
  }

  // The outputs whose windows span an input.
  __device__ Range outputs_over(int64_t input) const {
    const int64_t padded = input + axis_.padding;
    return {steps_to(padded - (axis_.taps - 1) * axis_.dilation, stride_),
            std::min(axis_.output, stride_.quotient(padded) + 1)};
  }

  // The tap by which one of those reads it, or -1 if dilation skips it.
  __device__ int64_t tap_between(int64_t output, int64_t input) const {
    int64_t tap = input - input_at(output, 0);
    return dilation_.peel(tap) == 0 ? tap : -1;
  }

 private:
  __device__ static int64_t steps_to(int64_t distance, const Divisor& step) {
    return distance <= 0 ? 0 : step.quotient(distance + step.value() - 1);
  }

  simd::WindowAxis axis_;
  Divisor stride_;
  Divisor dilation_;
};

struct Sliding {
  explicit Sliding(const gpu::Windows& windows)
      : input(windows, windows.in_channels, &simd::WindowAxis::input),
        output(windows, windows.out_channels, &simd::WindowAxis::output),
        z(windows.axes[0]),
        y(windows.axes[1]),
        x(windows.axes[2]) {}

  // Calls `visit(input pixel, tap)` for all that an output pixel reads. Taps are numbered row by row.
  template <class Visit>
  __device__ void for_each_input(const Pixel& out, const Visit& visit) const {
    const Range zs = z.taps_inside(out.z);
    const Range ys = y.taps_inside(out.y);
    const Range xs = x.taps_inside(out.x);
    for (int64_t i = zs.begin; i < zs.end; ++i) {
      for (int64_t j = ys.begin; j < ys.end; ++j) {
        for (int64_t k = xs.begin; k < xs.end; ++k) {
          visit(Pixel{out.image, z.input_at(out.z, i), y.input_at(out.y, j), x.input_at(out.x, k)},
                (i * y.taps() + j) * x.taps() + k);
        }
      }
    }
  }

  // Calls `visit(output pixel, tap)` for all that read an input pixel.
  template <class Visit>
  __device__ void for_each_output(const Pixel& in, const Visit& visit) const {
    const Range zs = z.outputs_over(in.z);
    const Range ys = y.outputs_over(in.y);
    const Range xs = x.outputs_over(in.x);
    Pixel out = in;
    for (out.z = zs.begin; out.z < zs.end; ++out.z) {
      for (out.y = ys.begin; out.y < ys.end; ++out.y) {
        for (out.x = xs.begin; out.x < xs.end; ++out.x) {
          const int64_t i = z.tap_between(out.z, in.z);
          const int64_t j = y.tap_between(out.y, in.y);
          const int64_t k = x.tap_between(out.x, in.x);
          if (i >= 0 && j >= 0 && k >= 0) visit(out, (i * y.taps() + j) * x.taps() + k);
        }
      }
    }
  }

  Volumes input;
  Volumes output;
  Axis z;
  Axis y;
  Axis x;
};

}  // namespace tensorrill::core::cuda
