// Fourier transforms, one axis at a time. Vectors span several lines along that axis.

#include "linalg/fourier.h"

#include <algorithm>
#include <array>

#include "device/kernel.h"
#include "simd/blocks.h"

namespace tensorrill::core {
namespace {

constexpr int64_t kMaxLines = 16;
// Beyond this, lines transformed together would push each other out of the cache.
constexpr int64_t kMaxWorkingBytes = 1 << 20;

// One side of a transform along an axis.
struct Side {
  int64_t size;  // Of the axis. Elements past the transform's length are ignored.
  bool is_real;
};

template <class T>
class AxisTransform {
 public:
  AxisTransform(const Shape& shape, int axis, int64_t length, bool inverse, Side from, Side to)
      : plan_(length),
        length_(length),
        inner_(shape.size(axis + 1, shape.rank())),
        lines_(shape.size(0, axis) * inner_),
        inverse_(inverse),
        from_(from),
        to_(to),
        group_(plan_.memory() * sizeof(T) * kMaxLines <= kMaxWorkingBytes ? kMaxLines : 1) {}

  double cycles() const { return plan_.cycles() * static_cast<double>(lines_); }

  void run(const StepContext& s, const T* in, T* out) const {
    const Cost cost = Cost::per_item(plan_.cycles() * static_cast<double>(group_));
    s.parallel_for(simd::ceil_div(lines_, group_), cost, [&](int64_t begin, int64_t end) {
      T* memory = reinterpret_cast<T*>(thread_scratch(plan_.memory() * group_ * sizeof(T)));
      for (int64_t line = begin * group_; line < end * group_; line += group_) {
        const int64_t width = std::min(group_, lines_ - line);
        gather(in, line, width, oriented(plan_.input(memory, width)));
        scatter(oriented(plan_.run(memory, width)), line, width, out);
      }
    });
  }

 private:
  using Sequences = typename linalg::FourierPlan<T>::Sequences;

  // Swapping the real and imaginary parts before and after a transform inverts it.
  Sequences oriented(Sequences x) const { return inverse_ ? Sequences{x.im, x.re} : x; }

  // Calls `visit(position in the sequences, position in the tensor)`, with the latter counted in T.
  template <class Visit>
  void for_each_element(Side side, int64_t first_line, int64_t width, int64_t count, Visit visit) const {
    const int64_t parts = side.is_real ? 1 : 2;
    std::array<int64_t, kMaxLines> starts;
    for (int64_t i = 0, line = first_line; i < width; ++i, ++line) {
      starts[i] = (line / inner_ * side.size * inner_ + line % inner_) * parts;
    }
    const int64_t step = inner_ * parts;
    for (int64_t k = 0; k < count; ++k) {
      for (int64_t i = 0; i < width; ++i) visit(k * width + i, starts[i] + k * step);
    }
  }

  void gather(const T* in, int64_t first_line, int64_t width, Sequences x) const {
    if (from_.is_real) {
      for_each_element(from_, first_line, width, length_, [=](int64_t i, int64_t at) { x.re[i] = in[at]; });
      std::fill_n(x.im, length_ * width, T{0});
      return;
    }
    const int64_t stored = to_.is_real ? length_ / 2 + 1 : length_;
    for_each_element(from_, first_line, width, stored, [=](int64_t i, int64_t at) {
      x.re[i] = in[at];
      x.im[i] = in[at + 1];
    });
    for (int64_t k = stored; k < length_; ++k) {
      for (int64_t i = 0; i < width; ++i) {
        x.re[k * width + i] = x.re[(length_ - k) * width + i];
        x.im[k * width + i] = -x.im[(length_ - k) * width + i];
      }
    }
  }

  void scatter(Sequences y, int64_t first_line, int64_t width, T* out) const {
    const T scale = inverse_ ? T{1} / static_cast<T>(length_) : T{1};
    for_each_element(to_, first_line, width, to_.size, [=, is_real = to_.is_real](int64_t i, int64_t at) {
      out[at] = y.re[i] * scale;
      if (!is_real) out[at + 1] = y.im[i] * scale;
    });
  }

  linalg::FourierPlan<T> plan_;
  int64_t length_;
  int64_t inner_;
  int64_t lines_;
  bool inverse_;
  Side from_;
  Side to_;
  int64_t group_;
};

template <class T>
Step prepare_transforms(PrepareContext& c, int axes, bool inverse) {
  const Shape& result = c.output_shape(0);
  const bool real_input = !is_complex(c.input_dtype(0));
  const bool real_output = !is_complex(c.output_dtype(0));
  const int last = result.rank() - 1;
  std::vector<AxisTransform<T>> transforms;
  Shape shape = c.input_shape(0);
  int64_t between = 0;  // The most elements that one transform hands to the next.
  double cycles = 0;
  // The real side belongs to the last axis.
  for (int i = 0; i < axes; ++i) {
    const int axis = inverse ? last - axes + 1 + i : last - i;
    const Side from = {shape[axis], real_input && axis == last};
    const Side to = {result[axis], real_output && axis == last};
    const int64_t length = from.is_real ? c.input_value(1).ints().back() : to.size;
    cycles += transforms.emplace_back(shape, axis, length, inverse, from, to).cycles();
    shape[axis] = to.size;
    if (i + 1 < axes) between = std::max(between, 2 * shape.size());
  }
  c.request_scratch((axes - 1) * between * sizeof(T));
  c.set_cost({cycles});
  return [transforms = std::move(transforms), between](const StepContext& s) {
    const T* in = s.input<T>(0);
    for (size_t i = 0; i < transforms.size(); ++i) {
      T* out = i + 1 == transforms.size() ? s.output<T>(0) : s.scratch<T>() + i * between;
      transforms[i].run(s, in, out);
      in = out;
    }
  };
}

Step prepare_fourier(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  if (c.input_shape(0).size() == 0) {
    return [](const StepContext& s) { std::fill_n(s.output(0), s.output_tensor(0).bytes(), std::byte{0}); };
  }
  const std::string_view op = c.op().name;
  const int axes = op.ends_with("3D") ? 3 : op.ends_with("2D") ? 2 : 1;
  const auto prepare =
      c.input_dtype(0) == DType::kComplex128 ? prepare_transforms<double> : prepare_transforms<float>;
  return prepare(c, axes, op.starts_with('I'));
}

}  // namespace

void add_fourier_kernels(KernelTable& table) {
  table.add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D", "RFFT", "RFFT2D", "RFFT3D", "IRFFT",
             "IRFFT2D", "IRFFT3D"},
            prepare_fourier);
}

}  // namespace tensorrill::core
