#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cpu/convolution.h"

namespace tensorrill::core {
namespace {

// The output whose window has `tap` at `input`, or -1.
int64_t output_reading(const simd::WindowAxis& axis, int64_t input, int64_t tap) {
  const int64_t start = input + axis.padding - tap * axis.dilation;
  return start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.output ? start / axis.stride
                                                                                     : -1;
}

// The transpose of a convolution. A product turns a few pixels of the gradient into their shares of a few
// taps, which are added to the result while they are in the cache. So strides cost no multiplications by
// zero.
//
// A task owns some lines and a band of channels of the result. Whatever the lines, each element gets its
// terms in the same order.
template <class T>
class Spreader {
 public:
  explicit Spreader(const Convolution& conv)
      : conv_(conv),
        band_width_(conv.group_depth % simd::kMaxPanelWidth == 0 ? simd::kMaxPanelWidth : conv.group_depth),
        taps_at_once_(conv.group_depth < simd::kMaxPanelWidth ? conv.x.taps : 1),
        tap_groups_(conv.taps() / taps_at_once_),
        gemm_(kBlockPixels, conv.group_columns(), taps_at_once_ * band_width_) {}

  int64_t bands() const { return conv_.in_channels / band_width_; }
  int64_t lines() const { return conv_.images * conv_.z.input * conv_.y.input; }
  // Enough that each part of the filter is used many times once it is in the cache.
  int64_t best_lines() const { return simd::ceil_div(4 * kBlockPixels, conv_.x.output) * conv_.y.stride; }
  double cycles() const {
    const double blocks = static_cast<double>(conv_.out_pixels()) / kBlockPixels;
    return blocks * static_cast<double>(pieces() * gemm_.tasks()) * gemm_.cycles_per_task();
  }

  // The filter is packed in a piece for each band and group of taps.
  int64_t pieces() const { return bands() * tap_groups_; }
  int64_t packed_size() const { return multiply_dims(pieces(), gemm_.packed_size()); }
  void pack(const T* filter, T* packed, int64_t piece) const {
    const int64_t channel = piece / tap_groups_ * band_width_;
    const int64_t row = piece % tap_groups_ * taps_at_once_ * conv_.group_depth + channel % conv_.group_depth;
    for (int64_t panel = 0; panel < gemm_.panels(); ++panel) {
      gemm_.pack(filter + row * conv_.out_channels + first_column(channel), conv_.out_channels, true,
                 packed + piece * gemm_.packed_size(), panel);
    }
  }

  void run(const T* gradient, const T* packed, T* result, simd::Range lines, int64_t band) const {
    gradient += first_column(band * band_width_);
    result += band * band_width_;
    clear(result, lines);
    for (int64_t group = 0; group < tap_groups_; ++group) {
      spread_taps(gradient, packed + (band * tap_groups_ + group) * gemm_.packed_size(), result, lines,
                  group * taps_at_once_);
    }
  }

 private:
  static constexpr int64_t kBlockPixels = 48;

  // Pixels of the gradient, with the line of the result that each adds to and the column of its first tap.
  struct Block {
    std::array<const T*, kBlockPixels> pixels;
    std::array<T*, kBlockPixels> lines;
    std::array<int64_t, kBlockPixels> columns;
    size_t size = 0;
  };

  int64_t first_column(int64_t channel) const { return channel / conv_.group_depth * conv_.group_columns(); }

  void clear(T* result, simd::Range lines) const {
    const int64_t pixels = lines.size() * conv_.x.input;
    T* first = result + lines.begin * conv_.x.input * conv_.in_channels;
    if (bands() == 1) return void(std::fill_n(first, pixels * band_width_, T{0}));
    for (int64_t i = 0; i < pixels; ++i) std::fill_n(first + i * conv_.in_channels, band_width_, T{0});
  }

  void spread_taps(const T* gradient, const T* weights, T* result, simd::Range lines,
                   int64_t first_tap) const {
    const auto &z = conv_.z, &y = conv_.y, &x = conv_.x;
    const int64_t shift = first_tap % x.taps * x.dilation - x.padding;
    const int64_t reach = (taps_at_once_ - 1) * x.dilation;
    const int64_t y_tap = first_tap / x.taps % y.taps;
    const int64_t z_tap = first_tap / x.taps / y.taps;
    Block block;
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t out_y = output_reading(y, line % y.input, y_tap);
      if (out_y < 0) continue;
      const int64_t plane = line / y.input;
      const int64_t out_z = output_reading(z, plane % z.input, z_tap);
      if (out_z < 0) continue;
      const int64_t first_pixel = ((plane / z.input * z.output + out_z) * y.output + out_y) * x.output;
      for (int64_t i = 0, column = shift; i < x.output && column < x.input; ++i, column += x.stride) {
        if (column + reach < 0) continue;
        block.pixels[block.size] = gradient + (first_pixel + i) * conv_.out_channels;
        block.lines[block.size] = result + line * x.input * conv_.in_channels;
        block.columns[block.size] = column;
        if (++block.size == kBlockPixels) flush(block, weights);
      }
    }
    if (block.size > 0) flush(block, weights);
  }

  void flush(Block& block, const T* weights) const {
    const int64_t share_size = taps_at_once_ * band_width_;
    T* shares = reinterpret_cast<T*>(thread_scratch(kBlockPixels * share_size * sizeof(T)));
    gemm_.run_rows({.left = nullptr, .weights = weights, .out = shares}, {block.pixels.data(), block.size});

    const auto add = simd::matrix_routines<T>().add;
    const int64_t adjacent = conv_.x.dilation == 1 && bands() == 1 ? taps_at_once_ : 1;
    std::array<simd::Addition<T>, kBlockPixels> additions;
    int64_t count = 0;
    for (size_t i = 0; i < block.size; ++i, shares += share_size) {
      for (int64_t tap = 0; tap < taps_at_once_; tap += adjacent) {
        const int64_t column = block.columns[i] + tap * conv_.x.dilation;
        const int64_t first = std::max<int64_t>(column, 0);
        const int64_t end = std::min(column + adjacent, conv_.x.input);
        if (first >= end) continue;
        additions[count++] = {shares + (tap + first - column) * band_width_,
                              block.lines[i] + first * conv_.in_channels, (end - first) * band_width_};
        if (count == kBlockPixels) add(additions.data(), std::exchange(count, 0));
      }
    }
    add(additions.data(), count);
    block.size = 0;
  }

  Convolution conv_;
  int64_t band_width_;
  int64_t taps_at_once_;  // Neighbours along x, which together fill vectors that few channels would not.
  int64_t tap_groups_;
  simd::Gemm<T> gemm_;
};

template <class T>
ImageStep<T> spread_gradient(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
  const Spreader<T> spreader(conv);
  const PackedWeights<T> weights(c, scratch, {"transposed filter", {conv.groups()}}, spreader.packed_size());
  c.set_cost({spreader.cycles()});
  return [=](const StepContext& s, const T* gradient, T* out) {
    const Tensor packed = weights.get(
        s, spreader.pieces(), [&](const T* from, T* to, int64_t piece) { spreader.pack(from, to, piece); });
    const int64_t lines = spreader.lines();
    const int64_t bands = spreader.bands();
    const int64_t parts = std::max(lines / spreader.best_lines(), simd::ceil_div(wanted_tasks(s), bands));
    const int64_t task_lines = simd::ceil_div(lines, parts);
    const int64_t tasks = simd::ceil_div(lines, task_lines) * bands;
    const Cost cost = Cost::per_item(spreader.cycles() / static_cast<double>(tasks));
    s.parallel_for(tasks, cost, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        spreader.run(gradient, packed.data<T>(), out, simd::nth_range(task / bands, task_lines, lines),
                     task % bands);
      }
    });
  };
}

// Without strides, the transpose of a convolution is a convolution too.
std::optional<Convolution> reversed(const Convolution& conv) {
  const Convolution result = {conv.images,       reversed(conv.z), reversed(conv.y), reversed(conv.x),
                              conv.out_channels, conv.in_channels, conv.out_channels};
  const bool has_strides = conv.z.stride != 1 || conv.y.stride != 1 || conv.x.stride != 1;
  const bool crops = std::min({result.z.padding, result.y.padding, result.x.padding}) < 0;
  if (has_strides || crops || conv.groups() != 1) return {};
  return result;
}

// The multiply-adds of whole vectors, which run along the output channels, for each tap.
double vector_products(const Convolution& conv) {
  return static_cast<double>(conv.out_pixels()) *
         static_cast<double>(conv.in_channels * simd::ceil_div(conv.out_channels, 16));
}

// Spreading multiplies no padding and fills its vectors with several taps, but must add up the shares.
bool beats_spreading(const Convolution& transpose, const Convolution& conv) {
  constexpr int64_t kProductsPerAddition = 16;
  const int64_t vectors_per_line = simd::ceil_div(conv.x.taps * conv.in_channels, 16);
  const double spreading = static_cast<double>(conv.out_pixels()) *
                           static_cast<double>(vectors_per_line * (conv.out_channels + kProductsPerAddition));
  return vector_products(transpose) * static_cast<double>(conv.x.taps) < spreading;
}

struct InputGradient {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
    if constexpr (std::is_same_v<T, float>) {
      if (const auto tiles = winograd_tiles(conv, true, c.is_persistent(1))) {
        return in_node_layout(c, scratch, 2, winograd_convolution(c, scratch, *tiles, true));
      }
    }
    if (const auto transpose = reversed(conv);
        transpose && (conv.taps() == 1 || beats_spreading(*transpose, conv))) {
      return in_node_layout(c, scratch, 2, direct_convolution(c, scratch, *transpose, true));
    }
    return in_node_layout(c, scratch, 2, spread_gradient(c, scratch, conv));
  }
};

Step winograd_filter_gradient(PrepareContext& c, ScratchPlan<float>& scratch,
                              const simd::WinogradTiles& tiles) {
  const ChannelsLast<float> input(c, scratch, 0);
  const ChannelsLast<float> gradient(c, scratch, 2);
  const simd::WinogradFilterGradient winograd(tiles);
  const PartialSums<float> sums(scratch, winograd.slices(), c.output_shape(0).size());
  const int64_t per_slice = winograd.tasks_per_slice();
  const int64_t tasks = sums.slices() * per_slice;
  c.set_cost({2 * tiles.cycles()});
  const Cost cost = Cost::per_item(2 * tiles.cycles() / static_cast<double>(tasks));
  return [=](const StepContext& s) {
    const float* in = input.get(s);
    const float* out_gradient = gradient.get(s);
    s.parallel_for(tasks, cost, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t slice = task / per_slice;
        winograd.run(in, out_gradient, sums.of_slice(s, slice, s.output<float>(0)), slice, task % per_slice);
      }
    });
    sums.add_up(s, s.output<float>(0));
  };
}

// The transposed matrix of patches, read in place, times the gradient. If `reversed`, the node's input and
// gradient are the gradient and input of `conv`.
template <class T>
Step direct_filter_gradient(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv,
                            bool reversed) {
  const ChannelsLast<T> input(c, scratch, reversed ? 2 : 0);
  const ChannelsLast<T> gradient(c, scratch, reversed ? 0 : 2);
  const int64_t reversed_result = reversed ? scratch.reserve(c.output_shape(0).size()) : 0;
  const Patches<T> patches(scratch, conv);
  const int64_t columns = conv.group_columns();
  const typename simd::StreamingGemm<T>::Layout layout = {
      .rows = patches.elements(),
      .depth = patches.origins(),
      .columns = columns,
      .right_stride = conv.out_channels,
      .right_transposed = false,
      .out_stride = conv.out_channels,
  };
  const StreamedProducts<T> products(c, scratch, layout, conv.groups(), true);
  return [=](const StepContext& s) {
    const T* left = patches.of(s, input.get(s));
    const T* right = gradient.get(s);
    T* result = reversed ? s.scratch<T>() + reversed_result : s.output<T>(0);
    products.run(s, result, [&](int64_t group, T* out) -> typename simd::StreamingGemm<T>::Operands {
      return {left + group * conv.group_depth, right + group * columns, out + group * columns};
    });
    const int64_t tap_size = conv.in_channels * columns;
    for (int64_t tap = 0; reversed && tap < conv.taps(); ++tap) {
      transpose_matrices(s, result + tap * tap_size, 1, conv.in_channels, columns,
                         s.output<T>(0) + (conv.taps() - 1 - tap) * tap_size);
    }
  };
}

struct FilterGradient {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
    if constexpr (std::is_same_v<T, float>) {
      if (const auto tiles = winograd_tiles(conv, false, false))
        return winograd_filter_gradient(c, scratch, *tiles);
    }
    // Vectors run along the output channels, so the transpose is faster if those are very few.
    if (const auto transpose = reversed(conv);
        transpose && 3 * vector_products(*transpose) < 2 * vector_products(conv)) {
      return direct_filter_gradient(c, scratch, *transpose, true);
    }
    return direct_filter_gradient(c, scratch, conv, false);
  }
};

}  // namespace

void add_convolution_gradient_kernels(KernelTable& table) {
  table.add({"Conv2DBackpropInput", "Conv3DBackpropInput", "Conv3DBackpropInputV2"},
            widening<prepare_convolution<InputGradient, Computes::kInputGradient>>);
  table.add({"Conv2DBackpropFilter", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2"},
            widening<prepare_convolution<FilterGradient, Computes::kFilterGradient>>);
}

}  // namespace tensorrill::core
