// Rounding to evenly spaced levels, and the gradient that treats it as a mere clip.

#include <algorithm>
#include <cmath>

#include "device/kernel.h"

namespace tensorrill::core {
namespace {

struct Grid {
  float low;
  float high;
  float step;
  float inverse_step;

  float round(float x) const {
    return std::floor((std::max(std::min(x, high), low) - low) * inverse_step + 0.5F) * step + low;
  }
};

// Makes each channel's grid in the step's scratch memory.
class Grids {
 public:
  // The range is the inputs from `first_end` on, if there are any.
  Grids(PrepareContext& c, int first_end)
      : first_end_(first_end),
        channels_(first_end < c.num_inputs() ? c.input_shape(first_end).size() : 1),
        low_(c.attr_or("min", 0.0F)),
        high_(c.attr_or("max", 0.0F)),
        first_level_(c.attr<bool>("narrow_range") ? 1 : 0),
        last_level_(static_cast<float>((1 << c.attr<int64_t>("num_bits")) - 1)) {
    c.request_scratch(channels_ * sizeof(Grid));
  }

  std::span<const Grid> operator()(const StepContext& s) const {
    const bool has_inputs = first_end_ < s.num_inputs();
    const float* lows = has_inputs ? s.input<float>(first_end_) : &low_;
    const float* highs = has_inputs ? s.input<float>(first_end_ + 1) : &high_;
    for (int64_t i = 0; i < channels_; ++i) s.scratch<Grid>()[i] = grid(lows[i], highs[i]);
    return {s.scratch<Grid>(), static_cast<size_t>(channels_)};
  }

 private:
  // The range moves a little, so that zero is one of the levels.
  Grid grid(float low, float high) const {
    if (low == 0 && high == 0) return {};
    const float step = (high - low) / (last_level_ - first_level_);
    const float zero_level = std::round(std::clamp(first_level_ - low / step, first_level_, last_level_));
    return {(first_level_ - zero_level) * step, (last_level_ - zero_level) * step, step, 1 / step};
  }

  int first_end_;
  int64_t channels_;
  float low_;
  float high_;
  float first_level_;
  float last_level_;
};

Step prepare_fake_quant(PrepareContext& c) {
  const int64_t size = c.output_shape(0).size();
  if (size == 0) return {};
  return [size, make_grids = Grids(c, 1)](const StepContext& s) {
    const std::span<const Grid> grids = make_grids(s);
    const auto* in = s.input<float>(0);
    auto* out = s.output<float>(0);
    const int64_t channels = std::ssize(grids);
    s.parallel_for(size / channels, Cost::per_item(4.0 * static_cast<double>(channels)),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t i = begin * channels; i < end * channels;) {
                       for (const Grid& grid : grids) {
                         out[i] = grid.round(in[i]);
                         ++i;
                       }
                     }
                   });
  };
}

Step prepare_fake_quant_gradient(PrepareContext& c) {
  const bool has_ends = c.num_outputs() > 1;
  return [size = c.output_shape(0).size(), has_ends, make_grids = Grids(c, 2)](const StepContext& s) {
    const std::span<const Grid> grids = make_grids(s);
    const auto* gradients = s.input<float>(0);
    const auto* in = s.input<float>(1);
    auto* out = s.output<float>(0);
    const int64_t channels = std::ssize(grids);
    auto* below = reinterpret_cast<double*>(thread_scratch(2 * channels * sizeof(double)));
    double* above = below + channels;
    std::fill_n(below, 2 * channels, 0);
    for (int64_t i = 0; i < size;) {
      for (int64_t k = 0; k < channels; ++k, ++i) {
        // A range that has not been learned yet lets everything through.
        const float x = grids[k].step == 0 ? 0 : in[i];
        out[i] = x >= grids[k].low && x <= grids[k].high ? gradients[i] : 0;
        if (x < grids[k].low) below[k] += gradients[i];
        if (x > grids[k].high) above[k] += gradients[i];
      }
    }
    if (!has_ends) return;
    std::copy_n(below, channels, s.output<float>(1));
    std::copy_n(above, channels, s.output<float>(2));
  };
}

}  // namespace

void add_fake_quant_kernels(KernelTable& table) {
  table.add({"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
            prepare_fake_quant);
  table.add({"FakeQuantWithMinMaxArgsGradient", "FakeQuantWithMinMaxVarsGradient",
             "FakeQuantWithMinMaxVarsPerChannelGradient"},
            prepare_fake_quant_gradient);
}

}  // namespace tensorrill::core
