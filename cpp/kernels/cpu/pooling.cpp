#include "ops/pooling.h"

#include <limits>

#include "device/kernel.h"
#include "kernels/cpu/image_layout.h"
#include "kernels/cpu/pool_regions.h"
#include "kernels/geometry.h"

namespace tensorrill::core {
namespace {

using simd::PoolJob;

PoolRegions regions_of(const Pooling& pooling) {
  std::array<PoolRegions::Axis, 3> axes;
  for (int k = 0; k < 3; ++k) {
    const simd::WindowAxis& axis = pooling.axes[k];
    axes[k] = {axis.input, std::vector<simd::Span>(axis.output)};
    for (int64_t i = 0; i < axis.output; ++i) {
      const int64_t start = i * axis.stride - axis.padding;
      axes[k].spans[i] = {std::max<int64_t>(start, 0), std::min(start + axis.taps, axis.input)};
    }
  }
  return {pooling.images, pooling.channels, std::move(axes)};
}

// The forward pass over images has routines of its own, which pool several neighbours at once.
template <class T>
PoolStep<T> pool_images(PrepareContext& c, const Pooling& p, PoolJob job) {
  const simd::WindowRoutines<T>& routines = simd::window_routines<T>();
  const auto pool = job == PoolJob::kAverage ? routines.average_pool : routines.max_pool;
  const Window window = {.y = p.axes[0], .x = p.axes[2]};
  const int64_t lines = p.images * window.y.output;
  const Cost cost = line_cost(window, p.channels);
  c.set_cost({cost.cycles * static_cast<double>(lines)});
  return [=, channels = p.channels](const StepContext& s, const T* image, const T*, T* out) {
    const simd::WindowPass<T> pass = {window.y, window.x, channels, image, out};
    s.parallel_for(lines, cost, [&](int64_t begin, int64_t end) { pool(pass, begin, end); });
  };
}

Step prepare_sliding(PrepareContext& c, PoolRoles roles) {
  if (c.output_shape(0).size() == 0) return {};
  const Pooling pooling = pooling_of(c, roles.image < 0 ? c.output_shape(0) : c.input_shape(roles.image));
  return dispatch<float, double>(pool_dtype(c), [&]<class T>() {
    if (roles.values < 0 && pooling.output.rank() == 4) {
      return bind_pool(c, roles, pool_images<T>(c, pooling, roles.job));
    }
    const PoolRegions regions = regions_of(pooling);
    c.set_cost({regions.cycles()});
    return bind_pool<T>(c, roles, [=](const StepContext& s, const T* image, const T* values, T* out) {
      regions.run(s, roles.job, image, values, out);
    });
  });
}

template <PoolJob kJob, int kImage, int kValues = -1>
Step prepare_pool(PrepareContext& c) {
  return prepare_widened(c,
                         [](PrepareContext& wide) { return prepare_sliding(wide, {kJob, kImage, kValues}); });
}

// An argmax counts elements through the whole batch, or from the start of its image.
struct ArgmaxLayout {
  ArgmaxLayout(const PrepareContext& c, const Shape& pooled, DType index_dtype)
      : images(pooled[0]),
        input_size(c.input_shape(0).size(1, 4)),
        pooled_size(pooled.size(1, 4)),
        counts_batch(c.attr<bool>("include_batch_in_index")),
        is_long(index_dtype == DType::kInt64) {}

  int64_t first_of(int64_t image) const { return counts_batch ? image * input_size : 0; }

  int64_t images;
  int64_t input_size;
  int64_t pooled_size;
  bool counts_batch;
  bool is_long;
};

// Pools line `line` of the output, counted through the batch.
template <class T>
void find_maxima(const StepContext& s, const simd::PoolGrid& g, const ArgmaxLayout& layout, int64_t line,
                 const T* images, T* out) {
  const int64_t image = line / g.z.output;
  const simd::Span ys = g.z.spans[line % g.z.output];
  const T* in = images + image * layout.input_size;
  int64_t position = line * g.x.output * g.channels;
  for (const simd::Span& xs : std::span(g.x.spans, g.x.output)) {
    for (int64_t c = 0; c < g.channels; ++c, ++position) {
      int64_t best = (ys.begin * g.x.input + xs.begin) * g.channels + c;
      T largest = in[best];
      for (int64_t y = ys.begin; y < ys.end; ++y) {
        for (int64_t x = xs.begin; x < xs.end; ++x) {
          const int64_t at = (y * g.x.input + x) * g.channels + c;
          best += (at - best) & -static_cast<int64_t>(in[at] > largest);  // A branch would be mispredicted.
          largest = std::max(largest, in[at]);
        }
      }
      out[position] = largest;
      if (layout.is_long) {
        s.output<int64_t>(1)[position] = layout.first_of(image) + best;
      } else {
        s.output<int32_t>(1)[position] = static_cast<int32_t>(layout.first_of(image) + best);
      }
    }
  }
}

Step prepare_with_argmax(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  if (c.attr<std::vector<int64_t>>("ksize")[3] != 1) {
    fail(Code::kUnimplemented, "MaxPoolWithArgmax does not pool across depth");
  }
  const ArgmaxLayout layout(c, c.output_shape(0), c.output_dtype(1));
  if (!layout.is_long && c.input_shape(0).size() > std::numeric_limits<int32_t>::max()) {
    fail(Code::kInvalidArgument, "The input has too many elements for int32 indices");
  }
  const PoolRegions regions = regions_of(pooling_of(c, c.input_shape(0)));
  const int64_t lines = c.output_shape(0).size(0, 2);
  const double cycles = 8 * regions.cycles();
  c.set_cost({cycles});
  return dispatch<float, double>(pool_dtype(c), [&]<class T>() {
    return bind_pool<T>(c, {PoolJob::kMax, 0}, [=](const StepContext& s, const T* images, const T*, T* out) {
      s.parallel_for(lines, {cycles / static_cast<double>(lines)}, [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line)
          find_maxima(s, regions.grid(), layout, line, images, out);
      });
    });
  });
}

// Adds each gradient where its argmax points or, for the second derivative, reads it from there.
template <bool kPicks>
Step prepare_argmax_grad(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const ArgmaxLayout layout(c, c.input_shape(2), c.input_dtype(2));
  const Cost cost = Cost::per_item(static_cast<double>(12 * layout.pooled_size + layout.input_size) / 4);
  const PoolRoles roles = {kPicks ? PoolJob::kPickAtMax : PoolJob::kSendToFirstMax, -1, 1};
  return dispatch<float, double>(pool_dtype(c), [&]<class T>() {
    return bind_pool<T>(c, roles, [=](const StepContext& s, const T*, const T* grad, T* out) {
      s.parallel_for(layout.images, cost, [&](int64_t begin, int64_t end) {
        for (int64_t image = begin; image < end; ++image) {
          const int64_t start = image * layout.input_size;
          if (!kPicks) std::fill_n(out + start, layout.input_size, T{0});
          for (int64_t i = image * layout.pooled_size; i < (image + 1) * layout.pooled_size; ++i) {
            const int64_t index = layout.is_long ? s.input<int64_t>(2)[i] : s.input<int32_t>(2)[i];
            const int64_t at = index - layout.first_of(image);
            if (at < 0 || at >= layout.input_size) {
              fail(Code::kInvalidArgument, "argmax {} lies outside image {}", index, image);
            }
            kPicks ? out[i] = grad[start + at] : out[start + at] += grad[i];
          }
        }
      });
    });
  });
}

}  // namespace

void add_pooling_kernels(KernelTable& table) {
  table.add({"MaxPool", "MaxPoolV2", "MaxPool3D"}, prepare_pool<PoolJob::kMax, 0>);
  table.add({"MaxPoolGrad", "MaxPoolGradV2"}, prepare_pool<PoolJob::kSendToFirstMax, 0, 2>);
  table.add("MaxPool3DGrad", prepare_pool<PoolJob::kSendToEveryMax, 0, 2>);
  table.add({"MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad"},
            prepare_pool<PoolJob::kPickAtMax, 0, 2>);
  table.add({"AvgPool", "AvgPool3D"}, prepare_pool<PoolJob::kAverage, 0>);
  table.add({"AvgPoolGrad", "AvgPool3DGrad"}, prepare_pool<PoolJob::kSpread, -1, 1>);
  table.add("MaxPoolWithArgmax", widening<prepare_with_argmax>);
  table.add("MaxPoolGradWithArgmax", widening<prepare_argmax_grad<false>>);
  table.add("MaxPoolGradGradWithArgmax", widening<prepare_argmax_grad<true>>);
}

}  // namespace tensorrill::core
