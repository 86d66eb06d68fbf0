#include "kernels/cpu/convolution.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

// The length of the axis that the windows cover, padding included.
int64_t covered(const simd::WindowAxis& axis) {
  return add_dims((axis.output - 1) * axis.stride, (axis.taps - 1) * axis.dilation + 1);
}

bool needs_padding(const simd::WindowAxis& axis) { return axis.padding > 0 || covered(axis) > axis.input; }

// Each patch is a row of the left operand, read in place: elements that touch make one run.
template <class T>
simd::Gemm<T> patch_product(const Patches<T>& patches, const Convolution& conv) {
  std::vector<simd::Run> runs;
  const simd::Grid elements = patches.elements();
  elements.for_each_stretch(0, elements.size(), [&](int64_t offset, int64_t length) {
    if (elements.step() == 1) return runs.push_back({offset, length});
    for (int64_t i = 0; i < length; ++i) runs.push_back({offset + i * elements.step(), 1});
  });
  return simd::Gemm<T>(patches.origins(), runs, conv.group_columns(), conv.out_channels);
}

// Each column of the reversed filter is made of one row from each tap, last tap first.
template <class T>
void pack_reversed(const simd::Gemm<T>& gemm, const Convolution& conv, const T* filter, T* packed,
                   int64_t panel) {
  const int64_t row_size = conv.in_channels;
  if (conv.taps() == 1) return gemm.pack(filter, row_size, true, packed, panel);
  const int64_t depth = conv.taps() * row_size;
  const simd::Range columns = gemm.columns_of(panel);
  T* turned = reinterpret_cast<T*>(thread_scratch(columns.size() * depth * sizeof(T)));
  T* to = turned;
  for (int64_t column = columns.begin; column < columns.end; ++column) {
    for (int64_t tap = conv.taps() - 1; tap >= 0; --tap) {
      to = std::copy_n(filter + (tap * conv.out_channels + column) * row_size, row_size, to);
    }
  }
  gemm.pack_panel(turned, depth, true, packed, panel);
}

// Packs the filter a block at a time, just before that is used. If `reversed`, it has one tap.
template <class T>
ImageStep<T> streamed_convolution(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv,
                                  bool reversed) {
  const Patches<T> patches(scratch, conv);
  const typename simd::StreamingGemm<T>::Layout layout = {
      .rows = patches.origins(),
      .depth = patches.elements(),
      .columns = conv.out_channels,
      .right_stride = reversed ? conv.in_channels : conv.out_channels,
      .right_transposed = reversed,
      .out_stride = conv.out_channels,
  };
  const StreamedProducts<T> products(c, scratch, layout, 1, false);
  return [=, fused = c.epilogue()](const StepContext& s, const T* in, T* out) {
    in = patches.of(s, in);
    products.run(s, out, [&](int64_t, T* result) -> typename simd::StreamingGemm<T>::Operands {
      return {in, s.input<T>(1), result, bind_epilogue<T>(fused, s)};
    });
  };
}

struct Forward {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
    if constexpr (std::is_same_v<T, float>) {
      if (const auto tiles = winograd_tiles(conv, false, c.is_persistent(1))) {
        return in_node_layout(c, scratch, 0, winograd_convolution(c, scratch, *tiles, false));
      }
    }
    return in_node_layout(c, scratch, 0, direct_convolution(c, scratch, conv, false));
  }
};

}  // namespace

template <class T>
Patches<T>::Patches(ScratchPlan<T>& scratch, const Convolution& conv)
    : conv_(conv), shape_{conv.images, conv.z.input, conv.y.input, conv.x.input, conv.in_channels} {
  if (needs_padding(conv.z) || needs_padding(conv.y) || needs_padding(conv.x)) {
    shape_ = {conv.images, covered(conv.z), covered(conv.y), covered(conv.x), conv.in_channels};
    shape_.validate();
    copy_offset_ = scratch.reserve(shape_.size());
  }
}

template <class T>
simd::Grid Patches<T>::origins() const {
  const Dims strides = shape_.strides();
  return {{conv_.images, strides[0]},
          {conv_.z.output, conv_.z.stride * strides[1]},
          {conv_.y.output, conv_.y.stride * strides[2]},
          {conv_.x.output, conv_.x.stride * strides[3]}};
}

template <class T>
simd::Grid Patches<T>::elements() const {
  const Dims strides = shape_.strides();
  return {{conv_.z.taps, conv_.z.dilation * strides[1]},
          {conv_.y.taps, conv_.y.dilation * strides[2]},
          {conv_.x.taps, conv_.x.dilation * strides[3]},
          {conv_.group_depth, 1}};
}

template <class T>
const T* Patches<T>::of(const StepContext& s, const T* input) const {
  if (copy_offset_ < 0) return input;
  T* copy = s.scratch<T>() + copy_offset_;
  const int64_t in_line_size = conv_.x.input * conv_.in_channels;
  const int64_t line_size = shape_.size(3, 5);
  const int64_t before = std::min(conv_.x.padding, shape_[3]) * conv_.in_channels;
  const int64_t copied = std::min(in_line_size, line_size - before);
  const Cost cost = Cost::per_item(static_cast<double>(line_size) / 2);
  s.parallel_for(shape_.size(0, 3), cost, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t plane = line / shape_[2];
      const int64_t y = line % shape_[2] - conv_.y.padding;
      const int64_t z = plane % shape_[1] - conv_.z.padding;
      T* to = copy + line * line_size;
      if (y >= 0 && y < conv_.y.input && z >= 0 && z < conv_.z.input) {
        const T* from = input + ((plane / shape_[1] * conv_.z.input + z) * conv_.y.input + y) * in_line_size;
        to = std::copy_n(from, copied, std::fill_n(to, before, T{0}));
      }
      std::fill(to, copy + (line + 1) * line_size, T{0});
    }
  });
  return copy;
}

template <class T>
ImageStep<T> direct_convolution(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv,
                                bool reversed) {
  // Packed as a whole in each run, a large filter would leave the cache before it is used.
  constexpr int64_t kCachedFilterSize = 64 << 10;
  const bool streams = !c.is_persistent(1) && c.input_shape(1).size() > kCachedFilterSize;
  if (streams && conv.groups() == 1 && (!reversed || conv.taps() == 1)) {
    return streamed_convolution(c, scratch, conv, reversed);
  }
  const Patches<T> patches(scratch, conv);
  const int64_t groups = conv.groups();
  const int64_t group_columns = conv.group_columns();
  const simd::Gemm<T> gemm = patch_product(patches, conv);
  const DerivedKey key = {"filter", {groups, static_cast<int64_t>(gemm.layout()), reversed}};
  const PackedWeights<T> weights(c, scratch, key, groups * gemm.packed_size());
  c.set_cost({gemm.cycles_per_task() * static_cast<double>(gemm.tasks() * groups)});

  return [=, fused = c.epilogue()](const StepContext& s, const T* in, T* out) {
    const Tensor packed = weights.get(s, groups * gemm.panels(), [&](const T* from, T* to, int64_t piece) {
      if (reversed) return pack_reversed(gemm, conv, from, to, piece);
      const int64_t group = piece / gemm.panels();
      gemm.pack(from + group * group_columns, conv.out_channels, false, to + group * gemm.packed_size(),
                piece % gemm.panels());
    });
    in = patches.of(s, in);
    const simd::Epilogue<T> epilogue = bind_epilogue<T>(fused, s);
    run_products(s, gemm, groups, [&](int64_t group) -> typename simd::Gemm<T>::Operands {
      return {.left = in + group * conv.group_depth,
              .weights = packed.data<T>() + group * gemm.packed_size(),
              .out = out + group * group_columns,
              .epilogue = starting_at(epilogue, group * group_columns, group * group_columns)};
    });
  };
}

template class Patches<float>;
template class Patches<double>;
template ImageStep<float> direct_convolution(PrepareContext&, ScratchPlan<float>&, const Convolution&, bool);
template ImageStep<double> direct_convolution(PrepareContext&, ScratchPlan<double>&, const Convolution&,
                                              bool);

std::optional<simd::WinogradTiles> winograd_tiles(const Convolution& conv, bool reversed, bool filter_lasts) {
  const bool is_flat = conv.z.taps == 1 && conv.z.stride == 1 && conv.z.output == conv.z.input;
  if (!is_flat || conv.groups() != 1 || conv.y.stride != 1 || conv.x.stride != 1) return {};
  const int64_t images = conv.images * conv.z.input;
  return reversed ? simd::WinogradTiles::choose(images, simd::reversed(conv.y), simd::reversed(conv.x),
                                                conv.out_channels, conv.in_channels, filter_lasts)
                  : simd::WinogradTiles::choose(images, conv.y, conv.x, conv.in_channels, conv.out_channels,
                                                filter_lasts);
}

ImageStep<float> winograd_convolution(PrepareContext& c, ScratchPlan<float>& scratch,
                                      const simd::WinogradTiles& tiles, bool reversed) {
  const simd::Winograd winograd(tiles);
  const PackedWeights<float> weights(c, scratch, {"winograd", {tiles.planes(), reversed}},
                                     winograd.packed_size());
  c.set_cost({2 * tiles.cycles()});
  const Cost cost = Cost::per_item(2 * tiles.cycles() / static_cast<double>(winograd.tasks()));
  return [=, fused = c.epilogue()](const StepContext& s, const float* in, float* out) {
    const Tensor packed = weights.get(s, winograd.panels(), [&](const float* from, float* to, int64_t panel) {
      winograd.pack(from, reversed, to, panel);
    });
    const simd::Epilogue<float> epilogue = bind_epilogue<float>(fused, s);
    s.parallel_for(winograd.tasks(), cost, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task)
        winograd.run(in, packed.data<float>(), out, epilogue, task);
    });
  };
}

void add_convolution_kernels(KernelTable& table) {
  table.add({"Conv2D", "Conv3D"}, widening<prepare_convolution<Forward, Computes::kOutput>>);
}

}  // namespace tensorrill::core
