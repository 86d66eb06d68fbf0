// Convolutions and their gradients. cuDNN pads both ends of an axis alike, and without tensor cores it wants
// the channels first. So, as in TensorFlow, some of the three tensors go through a copy.

#include <algorithm>

#include "kernels/geometry.h"
#include "kernels/gpu/launcher.h"
#include "kernels/gpu/math.h"

namespace tensorrill::core {
namespace {

using Pass = gpu::ConvolutionPass;
using simd::WindowAxis;

// The three tensors, numbered as the inputs of the ops that read them.
constexpr int kInput = 0;
constexpr int kFilter = 1;
constexpr int kOutput = 2;

Pass pass_of(Computes computes) {
  if (computes == Computes::kOutput) return Pass::kForward;
  return computes == Computes::kInputGradient ? Pass::kInputGradient : Pass::kFilterGradient;
}

SmallVector<int, 5> operands_of(Computes computes) {
  if (computes == Computes::kOutput) return {kInput, kFilter};
  return {computes == Computes::kInputGradient ? kFilter : kInput, kOutput};
}

gpu::Windows windows_of(const Convolution& conv, bool channels_first) {
  return {conv.images, conv.in_channels, conv.out_channels, {conv.z, conv.y, conv.x}, channels_first};
}

// The same axis over an input that holds its own padding, unless equal padding at both ends does the job.
WindowAxis evenly_padded(WindowAxis axis) {
  const int64_t span = (axis.taps - 1) * axis.dilation + 1;
  const int64_t room = axis.input + 2 * axis.padding - span;
  if (axis.output == 1) axis.stride = std::max<int64_t>(room + 1, 1);  // cuDNN deduces the output's size.
  if (axis.padding < span && room >= 0 && room / axis.stride + 1 == axis.output) return axis;
  axis.input = std::max(axis.padding + axis.input, (axis.output - 1) * axis.stride + span);
  axis.padding = 0;
  return axis;
}

// Sizes and strides are listed as images, z, y, x and channels, whatever the layout.
Dims sizes_of(int64_t images, const gpu::Windows& windows, int64_t WindowAxis::* size, int64_t channels) {
  return {images, windows.axes[0].*size, windows.axes[1].*size, windows.axes[2].*size, channels};
}

Dims strides_of(const Dims& sizes, bool channels_first) {
  if (!channels_first) return Shape(sizes).strides();
  const Dims planar = Shape{sizes[0], sizes[4], sizes[1], sizes[2], sizes[3]}.strides();
  return {planar[0], planar[2], planar[3], planar[4], planar[1]};
}

// How one tensor gets from the node's layout to cuDNN's, in which it has `staged_size` elements.
struct Staging {
  gpu::Copy copy;
  int64_t staged_size;

  size_t bytes() const { return staged_size * size_of(copy.dtype); }
  bool pads() const { return staged_size > Shape(copy.sizes).size(); }
  bool is_needed() const {
    for (size_t axis = 0; axis < copy.sizes.size(); ++axis) {
      if (copy.sizes[axis] > 1 && copy.from_strides[axis] != copy.to_strides[axis]) return true;
    }
    return pads();
  }
};

std::array<Staging, 3> stagings(const gpu::Windows& own, const gpu::Convolve& convolve) {
  const gpu::Windows& staged = convolve.windows;
  const auto staging = [&](const Dims& sizes, const Dims& strides, const Dims& staged_sizes) {
    return Staging{{convolve.dtype, sizes, strides, strides_of(staged_sizes, true)},
                   Shape(staged_sizes).size()};
  };
  const Dims in = sizes_of(own.images, own, &WindowAxis::input, own.in_channels);
  Staging input = staging(in, strides_of(in, own.channels_first),
                          sizes_of(own.images, staged, &WindowAxis::input, own.in_channels));
  for (size_t k = 0; k < own.axes.size(); ++k) {
    input.copy.to_offset += (own.axes[k].padding - staged.axes[k].padding) * input.copy.to_strides[k + 1];
  }
  const Dims taps = sizes_of(own.out_channels, own, &WindowAxis::taps, own.in_channels / convolve.groups);
  const Dims stored = Shape{taps[1], taps[2], taps[3], taps[4], taps[0]}.strides();
  const Dims out = sizes_of(own.images, own, &WindowAxis::output, own.out_channels);
  return {input, staging(taps, {stored[4], stored[0], stored[1], stored[2], stored[3]}, taps),
          staging(out, strides_of(out, own.channels_first), out)};
}

// An input in cuDNN's layout. A filter that does not change is copied once.
class Operand {
 public:
  Operand(const PrepareContext& c, ScratchPlan<>& scratch, int input, const Staging& staging)
      : gpu_(&gpu_of(c)), input_(input), size_(staging.staged_size) {
    if (!staging.is_needed()) return;
    copy_.emplace(c, staging.copy);
    if (staging.pads()) clear_.emplace(c, filling(staging.copy.dtype, size_, 0));
    if (input != kFilter || !c.is_persistent(input)) offset_ = scratch.reserve(staging.bytes());
  }

  Tensor get(const StepContext& s) const {
    const Tensor& own = s.input_tensor(input_);
    if (!copy_) return own;
    const auto stage = [&, &copy = *copy_](Tensor staged) {
      if (clear_) (*clear_)({staged.data()});
      copy({own.data(), staged.data()});
      return staged;
    };
    if (offset_) return stage(Tensor::borrow(own.dtype(), {size_}, s.scratch() + *offset_));
    return own.derived({"filter for cuDNN"}, [&] {
      Tensor kept = stage(Tensor(own.dtype(), {size_}, gpu_->allocator()));
      gpu_->submit();  // So that no later failure drops the copy.
      return kept;
    });
  }

 private:
  Gpu* gpu_;
  int input_;
  int64_t size_;
  std::optional<Launcher> clear_;
  std::optional<Launcher> copy_;
  std::optional<size_t> offset_;
};

Step prepare_cudnn(PrepareContext& c, const Convolution& conv, Computes computes) {
  gpu::Convolve convolve = {pass_of(computes), c.output_dtype(0), windows_of(conv, true), conv.groups()};
  for (WindowAxis& axis : convolve.windows.axes) axis = evenly_padded(axis);
  const Launcher launch(c, convolve);

  ScratchPlan<> scratch(c);
  const size_t workspace = scratch.reserve(launch.workspace_bytes());
  const std::array<Staging, 3> all = stagings(windows_of(conv, channels_first(c)), convolve);
  const SmallVector<int, 5> operands = operands_of(computes);
  const Operand first(c, scratch, operands[0], all[operands[0]]);
  const Operand second(c, scratch, operands[1], all[operands[1]]);

  const Staging& result = all[static_cast<int>(computes)];
  std::optional<Launcher> copy_back;
  size_t staged = 0;
  if (result.is_needed()) {
    const gpu::Copy& in = result.copy;
    copy_back.emplace(c, gpu::Copy{in.dtype, in.sizes, in.to_strides, in.from_strides, in.to_offset});
    staged = scratch.reserve(result.bytes());
  }
  return [=](const StepContext& s) {
    void* out = copy_back ? s.scratch() + staged : s.output(0);
    launch({first.get(s).data(), second.get(s).data(), out, s.scratch() + workspace});
    if (copy_back) (*copy_back)({out, s.output(0)});
  };
}

// With one tap for each pixel and the channels last, each pass is a matrix product.
std::optional<gpu::MatMul> as_product(const PrepareContext& c, const Convolution& conv, Computes computes) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.output == axis.input;
  };
  if (channels_first(c) || conv.groups() > 1 ||
      !std::ranges::all_of(windows_of(conv, false).axes, is_plain)) {
    return std::nullopt;
  }
  const DType dtype = c.output_dtype(0);
  const int64_t pixels = conv.in_pixels();
  if (computes == Computes::kOutput) return gpu::MatMul{dtype, pixels, conv.out_channels, conv.in_channels};
  if (computes == Computes::kInputGradient) {
    return gpu::MatMul{dtype, pixels, conv.in_channels, conv.out_channels, {}, {.is_transposed = true}};
  }
  return gpu::MatMul{dtype, conv.in_channels, conv.out_channels, pixels, {.is_transposed = true}};
}

Step prepare_sums(PrepareContext& c, Computes computes) {
  const Convolution conv = convolution_of(c, computes);
  SmallVector<int, 5> operands = operands_of(computes);
  if (c.op().name.starts_with("Depthwise")) {
    const gpu::Depthwise depthwise = {pass_of(computes), c.output_dtype(0),
                                      windows_of(conv, channels_first(c))};
    return launch_on_inputs(c, depthwise, operands);
  }
  if (const std::optional<gpu::MatMul> product = as_product(c, conv, computes)) {
    if (computes == Computes::kInputGradient) std::ranges::reverse(operands);
    return launch_on_inputs(c, *product, operands);
  }
  return prepare_cudnn(c, conv, computes);
}

template <Computes kComputes>
Step prepare_convolution(PrepareContext& c) {
  return in_turn(prepare_sums(c, kComputes), prepare_epilogue(c));
}

}  // namespace

void add_gpu_convolution_kernels(KernelTable& table) {
  table.add({"Conv2D", "Conv3D", "DepthwiseConv2dNative"},
            unless_empty<prepare_convolution<Computes::kOutput>>);
  table.add({"Conv2DBackpropInput", "Conv3DBackpropInput", "Conv3DBackpropInputV2",
             "DepthwiseConv2dNativeBackpropInput"},
            unless_empty<prepare_convolution<Computes::kInputGradient>>);
  table.add({"Conv2DBackpropFilter", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2",
             "DepthwiseConv2dNativeBackpropFilter"},
            unless_empty<prepare_convolution<Computes::kFilterGradient>>);
}

}  // namespace tensorrill::core
