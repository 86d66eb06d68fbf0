// Fourier transforms over the last one, two or three axes.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

template <int kAxes>
void infer_complex(InferContext& c) {
  c.set_output(0, c.input_with_rank_at_least(0, kAxes));
}

// The spectrum of real numbers is symmetric, so only half of its last axis is stored.
void infer_real(InferContext& c, int axes, bool inverse) {
  Shape shape = c.input_with_rank_at_least(0, axes);
  merge(c.input_with_rank(1, 1)[0], axes);
  if (!shape.has_rank()) return;
  const PartialInts lengths = c.input_ints(1).value_or(PartialInts(axes));
  for (int i = 0; i < axes; ++i) {
    const int axis = shape.rank() - axes + i;
    const int64_t length = lengths[i].value_or(-1);
    if (!lengths[i] || (length < 0 && !c.running())) {
      shape[axis] = kUnknown;
      continue;
    }
    if (length < 0) fail(Code::kInvalidArgument, "fft_length must not be negative, but holds {}", length);
    const int64_t stored = i == axes - 1 && length > 0 ? length / 2 + 1 : length;
    const int64_t needed = inverse ? stored : length;
    if (c.running() && shape[axis] != 0 && shape[axis] < needed) {
      fail(Code::kInvalidArgument, "Input dimension {} must have length of at least {} but got: {}", axis,
           needed, shape[axis]);
    }
    shape[axis] = inverse ? length : stored;
  }
  c.set_output(0, shape);
}

template <int kAxes>
void infer_forward(InferContext& c) {
  infer_real(c, kAxes, false);
}

template <int kAxes>
void infer_inverse(InferContext& c) {
  infer_real(c, kAxes, true);
}

constexpr std::string_view kComplex = "Tcomplex: complex = complex64";

constexpr OpDef kOps[] = {
    {.signature = "FFT(input: Tcomplex) -> (output: Tcomplex)", .attrs = kComplex, .infer = infer_complex<1>},
    {.signature = "FFT2D(input: Tcomplex) -> (output: Tcomplex)",
     .attrs = kComplex,
     .infer = infer_complex<2>},
    {.signature = "FFT3D(input: Tcomplex) -> (output: Tcomplex)",
     .attrs = kComplex,
     .infer = infer_complex<3>},
    {.signature = "IFFT(input: Tcomplex) -> (output: Tcomplex)",
     .attrs = kComplex,
     .infer = infer_complex<1>},
    {.signature = "IFFT2D(input: Tcomplex) -> (output: Tcomplex)",
     .attrs = kComplex,
     .infer = infer_complex<2>},
    {.signature = "IFFT3D(input: Tcomplex) -> (output: Tcomplex)",
     .attrs = kComplex,
     .infer = infer_complex<3>},
    {.signature = "RFFT(input: float32, fft_length: int32) -> (output: complex64)",
     .infer = infer_forward<1>},
    {.signature = "RFFT2D(input: float32, fft_length: int32) -> (output: complex64)",
     .infer = infer_forward<2>},
    {.signature = "RFFT3D(input: float32, fft_length: int32) -> (output: complex64)",
     .infer = infer_forward<3>},
    {.signature = "IRFFT(input: complex64, fft_length: int32) -> (output: float32)",
     .infer = infer_inverse<1>},
    {.signature = "IRFFT2D(input: complex64, fft_length: int32) -> (output: float32)",
     .infer = infer_inverse<2>},
    {.signature = "IRFFT3D(input: complex64, fft_length: int32) -> (output: float32)",
     .infer = infer_inverse<3>},
};

}  // namespace

void add_fourier_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
