// The gradients of resizing and cropping. A thread owns lines of the result and adds to each in the order of
// the gradient's lines, so the sums do not depend on how the lines are shared out.

#include "kernels/cpu/resampling.h"
#include "ops/window.h"

namespace tensorrill::core {
namespace {

template <class T, class Grad>
void add_scaled(const Grad* grad, float weight, int64_t count, T* __restrict sum) {
  for (int64_t i = 0; i < count; ++i) sum[i] += grad[i] * static_cast<T>(weight);
}

template <class Sample, class T, class Grad>
Step resize_grad_step(PrepareContext& c) {
  const ImageShape from = ImageShape::of(c.input_shape(0), false);
  const ImageShape to = ImageShape::of(c.output_shape(0), false);
  const ResizedAxis y(c, to.height, from.height);
  const ResizedAxis x(c, to.width, from.width);
  const int64_t line_size = to.width * to.channels;
  const int64_t grad_size = from.width * from.channels;
  const double cycles = static_cast<double>(from.images * from.height * from.width * (from.channels + 10) +
                                            c.output_shape(0).size());
  c.set_cost({cycles});
  c.request_scratch(x.output * sizeof(Sample));
  return [=](const StepContext& s) {
    auto* columns = s.scratch<Sample>();
    for (int64_t i = 0; i < x.output; ++i) std::construct_at(columns + i, x, i);
    const int64_t lines = to.images * to.height;
    s.parallel_for(lines, {cycles / static_cast<double>(lines)}, [&](int64_t begin, int64_t end) {
      // The lines of the gradient that belong to one line of the result are summed first, which vectorises.
      auto* blended = reinterpret_cast<T*>(thread_scratch(grad_size * sizeof(T)));
      int64_t first = 0;
      for (int64_t line = begin; line < end; ++line) {
        const int64_t row = line % to.height;
        if (row == 0) first = 0;
        while (first < y.output && Sample(y, first).taps().back().pixel < row) ++first;
        std::fill_n(blended, grad_size, T{0});
        for (int64_t i = first; i < y.output; ++i) {
          const auto taps = Sample(y, i).taps();
          if (taps.front().pixel > row) break;
          float weight = 0;
          for (const Tap& tap : taps) weight += tap.pixel == row ? tap.weight : 0;
          add_scaled(s.input<Grad>(0) + (line / to.height * from.height + i) * grad_size, weight, grad_size,
                     blended);
        }
        T* out = s.output<T>(0) + line * line_size;
        std::fill_n(out, line_size, T{0});
        for (int64_t i = 0; i < x.output; ++i) {
          for (const Tap& tap : columns[i].taps()) {
            add_scaled(blended + i * to.channels, tap.weight, to.channels, out + tap.pixel * to.channels);
          }
        }
      }
    });
  };
}

template <class Sample>
Step prepare_interpolation_grad(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  return dispatch<float, double>(c.output_dtype(0),
                                 [&]<class T>() { return resize_grad_step<Sample, T, float>(c); });
}

Step prepare_nearest_grad(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  return dispatch<float, double, int32_t>(
      c.output_dtype(0), [&]<class T>() { return resize_grad_step<NearestSample, T, T>(c); });
}

template <class T>
Step crop_grad_image_step(PrepareContext& c) {
  const ImageShape crops = ImageShape::of(c.input_shape(0), false);
  const ImageShape to = ImageShape::of(c.output_shape(0), false);
  const bool nearest = c.attr<std::string>("method") == "nearest";
  const int64_t line_size = to.width * to.channels;
  const double cycles = static_cast<double>(2 * c.input_shape(0).size() + c.output_shape(0).size());
  c.set_cost({cycles});
  return [=](const StepContext& s) {
    const int32_t* owners = box_owners(s, 2, to.images);
    const auto add_line = [&](const float* box, const float* grad, float weight, T* out) {
      for (int64_t i = 0; i < crops.width; ++i, grad += to.channels) {
        const auto x = sample_box(box[1], box[3], i, crops.width, to.width, nearest);
        if (!x) continue;
        for (const Tap& tap : x->taps())
          add_scaled(grad, weight * tap.weight, to.channels, out + tap.pixel * to.channels);
      }
    };
    const int64_t lines = to.images * to.height;
    s.parallel_for(lines, {cycles / static_cast<double>(lines)}, [&](int64_t begin, int64_t end) {
      std::fill(s.output<T>(0) + begin * line_size, s.output<T>(0) + end * line_size, T{0});
      for (int64_t crop = 0; crop < crops.images; ++crop) {
        const float* box = s.input<float>(1) + crop * 4;
        const int64_t top = owners[crop] * to.height;
        if (top >= end || top + to.height <= begin) continue;
        for (int64_t i = 0; i < crops.height; ++i) {
          const auto y = sample_box(box[0], box[2], i, crops.height, to.height, nearest);
          if (!y) continue;
          const float* grad = s.input<float>(0) + (crop * crops.height + i) * crops.width * to.channels;
          for (const Tap& tap : y->taps()) {
            const int64_t line = top + tap.pixel;
            if (line >= begin && line < end)
              add_line(box, grad, tap.weight, s.output<T>(0) + line * line_size);
          }
        }
      }
    });
  };
}

Step prepare_crop_grad_image(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  return dispatch<float, double>(c.output_dtype(0), [&]<class T>() { return crop_grad_image_step<T>(c); });
}

// Adds `slope`, a derivative by the position of sample `i` of `count`, to those by the box's two edges.
void add_to_edges(double slope, int64_t i, int64_t count, int64_t size, double& from, double& to) {
  const double share = count > 1 ? static_cast<double>(i) / static_cast<double>(count - 1) : 0.5;
  from += slope * static_cast<double>(size - 1) * (1 - share);
  to += slope * static_cast<double>(size - 1) * share;
}

std::array<double, 4> box_gradient(const ImageShape& crops, const ImageShape& from, const float* box,
                                   const float* image, const float* grad) {
  std::array<double, 4> sums{};
  const auto pixel = [&](int64_t row, int64_t column) {
    return image + (row * from.width + column) * from.channels;
  };
  for (int64_t i = 0; i < crops.height; ++i) {
    const auto y = sample_box(box[0], box[2], i, crops.height, from.height, false);
    for (int64_t j = 0; j < crops.width; ++j, grad += from.channels) {
      const auto x = sample_box(box[1], box[3], j, crops.width, from.width, false);
      if (!y || !x) continue;
      const std::array corners = {pixel(y->low, x->low), pixel(y->low, x->high), pixel(y->high, x->low),
                                  pixel(y->high, x->high)};
      double down = 0;
      double across = 0;
      for (int64_t k = 0; k < from.channels; ++k) {
        const float twist = corners[3][k] - corners[2][k] - (corners[1][k] - corners[0][k]);
        down += grad[k] * (corners[2][k] - corners[0][k] + twist * x->fraction);
        across += grad[k] * (corners[1][k] - corners[0][k] + twist * y->fraction);
      }
      add_to_edges(down, i, crops.height, from.height, sums[0], sums[2]);
      add_to_edges(across, j, crops.width, from.width, sums[1], sums[3]);
    }
  }
  return sums;
}

Step prepare_crop_grad_boxes(PrepareContext& c) {
  const ImageShape crops = ImageShape::of(c.input_shape(0), false);
  const ImageShape from = ImageShape::of(c.input_shape(1), false);
  const int64_t crop_size = c.input_shape(0).size(1, 4);
  return [=](const StepContext& s) {
    const int32_t* owners = box_owners(s, 3, from.images);
    const Tensor& given = s.input_tensor(1);
    const Tensor images = given.dtype() == DType::kFloat32 ? given : given.converted(DType::kFloat32);
    s.parallel_for(crops.images, Cost::per_item(static_cast<double>(5 * crop_size)),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t crop = begin; crop < end; ++crop) {
                       const float* image = images.data<float>() + owners[crop] * images.shape().size(1, 4);
                       std::ranges::copy(box_gradient(crops, from, s.input<float>(2) + crop * 4, image,
                                                      s.input<float>(0) + crop * crop_size),
                                         s.output<float>(0) + crop * 4);
                     }
                   });
  };
}

}  // namespace

void add_resize_grad_kernels(KernelTable& table) {
  table.add("ResizeNearestNeighborGrad", widening<prepare_nearest_grad>);
  table.add("ResizeBilinearGrad", widening<prepare_interpolation_grad<LinearSample>>);
  table.add("ResizeBicubicGrad", widening<prepare_interpolation_grad<CubicSample>>);
  table.add("CropAndResizeGradImage", widening<prepare_crop_grad_image>);
  table.add("CropAndResizeGradBoxes", prepare_crop_grad_boxes);
}

}  // namespace tensorrill::core
