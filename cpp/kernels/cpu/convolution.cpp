#include <algorithm>

#include "device/kernel.h"
#include "kernels/cpu/image_layout.h"
#include "simd/winograd.h"

namespace tensorrill {
namespace {

// The length of the axis that the windows cover, padding included.
int64_t covered(const simd::WindowAxis& axis) {
  return add_dims((axis.output - 1) * axis.stride, (axis.taps - 1) * axis.dilation + 1);
}

bool needs_padding(const simd::WindowAxis& axis) { return axis.padding > 0 || covered(axis) > axis.input; }

// Copies the images into the frame of zeros that the windows cover.
template <class T>
void pad_images(const StepContext& s, const Window& window, const ImageShape& padded, const T* in, T* out) {
  const int64_t line_size = padded.width * padded.channels;
  const int64_t before = std::min(window.x.padding, padded.width) * padded.channels;
  const int64_t copied = std::min(window.x.input * padded.channels, line_size - before);
  const Cost cost = Cost::per_item(static_cast<double>(line_size) / 2);
  s.parallel_for(padded.images * padded.height, cost, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t y = line % padded.height - window.y.padding;
      T* to = out + line * line_size;
      if (y >= 0 && y < window.y.input) {
        const T* from = in + (line / padded.height * window.y.input + y) * window.x.input * padded.channels;
        to = std::copy_n(from, copied, std::fill_n(to, before, T{0}));
      }
      std::fill(to, out + (line + 1) * line_size, T{0});
    }
  });
}

// Each patch of `image` is a row of the left operand, read in place: taps that touch make one run.
template <class T>
simd::Gemm<T> patch_product(const ImageShape& image, const Window& window, const Shape& filter,
                            int64_t groups) {
  const int64_t line_size = image.width * image.channels;
  std::vector<simd::Run> runs;
  const bool joined = groups == 1 && window.x.dilation == 1;
  for (int64_t y = 0; y < window.y.taps; ++y) {
    for (int64_t x = 0; x < (joined ? 1 : window.x.taps); ++x) {
      runs.push_back({.offset = y * window.y.dilation * line_size + x * window.x.dilation * image.channels,
                      .length = (joined ? window.x.taps : 1) * filter[2]});
    }
  }
  const simd::RowGrid patches = {.images = image.images,
                                 .height = window.y.output,
                                 .width = window.x.output,
                                 .image_stride = image.height * line_size,
                                 .y_stride = window.y.stride * line_size,
                                 .x_stride = window.x.stride * image.channels};
  return simd::Gemm<T>(patches, runs, filter[3] / groups, filter[3]);
}

template <class T>
ImageStep<T> direct_convolution(PrepareContext& c, ScratchPlan<T>& scratch, ImageShape image,
                                const Window& window) {
  const bool pads = needs_padding(window.y) || needs_padding(window.x);
  int64_t padded = 0;
  if (pads) {
    image = {image.images, covered(window.y), covered(window.x), image.channels};
    image.as_shape(false).validate();
    padded = scratch.reserve(image.as_shape(false).size());
  }
  const Shape filter = c.input_shape(1);
  const int64_t groups = image.channels / filter[2];
  const int64_t group_columns = filter[3] / groups;
  const simd::Gemm<T> gemm = patch_product<T>(image, window, filter, groups);
  const DerivedKey key = {"filter", {groups, static_cast<int64_t>(gemm.layout())}};
  const PackedWeights<T> weights(c, scratch, key, groups * gemm.packed_size());
  c.set_cost({gemm.cycles_per_task() * static_cast<double>(gemm.tasks() * groups)});

  return [=, fused = c.epilogue()](const StepContext& s, const T* in, T* out) {
    const Tensor packed = weights.get(s, groups * gemm.panels(), [&](const T* from, T* to, int64_t piece) {
      const int64_t group = piece / gemm.panels();
      gemm.pack(from + group * group_columns, filter[3], false, to + group * gemm.packed_size(),
                piece % gemm.panels());
    });
    if (pads) {
      pad_images(s, window, image, in, s.scratch<T>() + padded);
      in = s.scratch<T>() + padded;
    }
    const simd::Epilogue<T> epilogue = bind_epilogue<T>(fused, s);
    run_products(s, gemm, groups, [&](int64_t group) -> typename simd::Gemm<T>::Operands {
      return {.left = in + group * filter[2],
              .weights = packed.data<T>() + group * gemm.packed_size(),
              .out = out + group * group_columns,
              .epilogue = starting_at(epilogue, group * group_columns, group * group_columns)};
    });
  };
}

ImageStep<float> winograd_convolution(PrepareContext& c, ScratchPlan<float>& scratch, const ImageShape& image,
                                      const Window& window) {
  const simd::Winograd winograd(image.images, window.y, window.x, image.channels, c.input_shape(1)[3]);
  const PackedWeights<float> weights(c, scratch, {"winograd"}, winograd.packed_size());
  c.set_cost({winograd.cycles_per_task() * static_cast<double>(winograd.tasks())});
  return [=, fused = c.epilogue()](const StepContext& s, const float* in, float* out) {
    const Tensor packed = weights.get(s, winograd.panels(), [&](const float* from, float* to, int64_t panel) {
      winograd.pack(from, to, panel);
    });
    const simd::Epilogue<float> epilogue = bind_epilogue<float>(fused, s);
    s.parallel_for(winograd.tasks(), Cost::per_item(winograd.cycles_per_task()),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t task = begin; task < end; ++task)
                       winograd.run(in, packed.data<float>(), out, epilogue, task);
                   });
  };
}

struct Conv2D {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch) {
    const ImageShape image = ImageShape::of(c.input_shape(0), channels_first(c));
    const Window window = filter_window(c, image);
    if constexpr (std::is_same_v<T, float>) {
      const Shape& filter = c.input_shape(1);
      // Transforming a filter on every run costs about what Winograd saves on a hundred pixels.
      const bool filter_pays = c.is_persistent(1) || image.images * window.y.output * window.x.output >= 128;
      if (filter_pays && filter[2] == image.channels &&
          simd::Winograd::pays_off(window.y, window.x, filter[2], filter[3])) {
        return in_node_layout(c, scratch, 0, winograd_convolution(c, scratch, image, window));
      }
    }
    return in_node_layout(c, scratch, 0, direct_convolution(c, scratch, image, window));
  }
};

template <class T>
void repeat_each(const StepContext& s, const T* in, int64_t size, int64_t times, T* out) {
  s.parallel_for(size, Cost::per_item(static_cast<double>(times)), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) std::fill_n(out + i * times, times, in[i]);
  });
}

struct Depthwise {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch) {
    const ImageShape image = ImageShape::of(c.input_shape(0), channels_first(c));
    const Window window = filter_window(c, image);
    // Repeating each channel `multiplier` times leaves a convolution with a multiplier of one.
    const int64_t multiplier = c.input_shape(1)[3];
    const int64_t size = c.input_shape(0).size();
    const int64_t repeated = multiplier == 1 ? 0 : scratch.reserve(multiply_dims(size, multiplier));
    const int64_t channels = image.channels * multiplier;
    const int64_t lines = image.images * window.y.output;
    const Cost cost = line_cost(window, channels);
    c.set_cost({cost.cycles * static_cast<double>(lines)});
    const auto depthwise = simd::window_routines<T>().depthwise;
    return in_node_layout<T>(
        c, scratch, 0, [=, fused = c.epilogue()](const StepContext& s, const T* in, T* out) {
          if (multiplier != 1) {
            repeat_each(s, in, size, multiplier, s.scratch<T>() + repeated);
            in = s.scratch<T>() + repeated;
          }
          const simd::WindowPass<T> pass = {
              window.y, window.x, channels, in, out, s.input<T>(1), bind_epilogue<T>(fused, s)};
          s.parallel_for(lines, cost, [&](int64_t begin, int64_t end) { depthwise(pass, begin, end); });
        });
  }
};

// Makes one line of an image from the patches that overlap it. `patches` are those of the line's image.
template <class T>
void sum_patches(const Window& window, int64_t channels, const T* patches, int64_t y, T* line) {
  const simd::WindowAxis& across = window.x;
  const int64_t patch_size = window.y.taps * across.taps * channels;
  const int64_t line_size = across.input * channels;
  const int64_t run = across.dilation == 1 ? across.taps : 1;
  std::fill_n(line, line_size, T{0});
  for (int64_t y_tap = 0; y_tap < window.y.taps; ++y_tap) {
    const int64_t top = y + window.y.padding - y_tap * window.y.dilation;
    if (top < 0 || top % window.y.stride != 0 || top / window.y.stride >= window.y.output) continue;
    const T* patch =
        patches + top / window.y.stride * across.output * patch_size + y_tap * across.taps * channels;
    for (int64_t x = 0; x < across.output; ++x, patch += patch_size) {
      for (int64_t x_tap = 0; x_tap < across.taps; x_tap += run) {
        const int64_t start = (x * across.stride - across.padding + x_tap * across.dilation) * channels;
        const int64_t end = std::min(run * channels, line_size - start);
        for (int64_t i = std::max<int64_t>(-start, 0); i < end; ++i)
          line[start + i] += patch[x_tap * channels + i];
      }
    }
  }
}

// One product turns each pixel of the gradient into a patch; the patches are then added up.
struct BackpropInput {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch) {
    constexpr int64_t kEnoughRows = 256;
    const ImageShape image = ImageShape::of(c.output_shape(0), channels_first(c));
    const Window window = filter_window(c, image);
    const int64_t pixels = window.y.output * window.x.output;
    const int64_t patch_size = c.input_shape(1).outer_size();
    const int64_t depth = c.input_shape(1).back();
    // Large images go one at a time, which bounds the memory for patches.
    const int64_t images_at_once = pixels >= kEnoughRows ? 1 : image.images;
    const simd::Gemm<T> gemm(images_at_once * pixels, depth, patch_size);
    const PackedWeights<T> weights(c, scratch, {"transposed filter"}, gemm.packed_size());
    const int64_t patches_offset = scratch.reserve(multiply_dims(images_at_once * pixels, patch_size));
    const int64_t line_size = image.width * image.channels;
    const int64_t terms_per_line = pixels * patch_size / image.height;
    const Cost cost = Cost::per_item(static_cast<double>(line_size + terms_per_line));
    const int64_t rounds = image.images / images_at_once;
    c.set_cost({gemm.cycles_per_task() * static_cast<double>(gemm.tasks() * rounds)});

    return in_node_layout<T>(c, scratch, 2, [=](const StepContext& s, const T* in, T* out) {
      const Tensor packed = weights.get(s, gemm.panels(), [&](const T* from, T* to, int64_t panel) {
        gemm.pack(from, depth, true, to, panel);
      });
      T* patches = s.scratch<T>() + patches_offset;
      for (int64_t first = 0; first < image.images; first += images_at_once) {
        run_products(s, gemm, 1, [&](int64_t) -> typename simd::Gemm<T>::Operands {
          return {.left = in + first * pixels * depth, .weights = packed.data<T>(), .out = patches};
        });
        s.parallel_for(images_at_once * image.height, cost, [&](int64_t begin, int64_t end) {
          for (int64_t line = begin; line < end; ++line) {
            sum_patches(window, image.channels, patches + line / image.height * pixels * patch_size,
                        line % image.height, out + (first * image.height + line) * line_size);
          }
        });
      }
    });
  }
};

template <class Convolution>
Step prepare_convolution(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int images = std::is_same_v<Convolution, BackpropInput> ? 2 : 0;
  return dispatch<float, double>(c.output_dtype(0), [&]<class T>() {
    if (c.input_shape(images).size() == 0) return prepare_empty_sums<T>(c);
    ScratchPlan<T> scratch(c);
    return Convolution::prepare(c, scratch);
  });
}

}  // namespace

void add_convolution_kernels(KernelTable& table) {
  table.add("Conv2D", widening<prepare_convolution<Conv2D>>);
  table.add("DepthwiseConv2dNative", widening<prepare_convolution<Depthwise>>);
  table.add("Conv2DBackpropInput", widening<prepare_convolution<BackpropInput>>);
}

}  // namespace tensorrill
