// Convolutions by cuDNN, at full precision. Its heuristics choose the algorithm, among those that are
// deterministic; timing them instead would make results differ from process to process.

#include <cudnn.h>

#include <array>
#include <numeric>
#include <vector>

#include "kernels/cuda/context.h"

namespace tensorrill::core::cuda {
namespace {

using Pass = gpu::ConvolutionPass;

// An algorithm may take this much workspace, and a few times what its operands do.
constexpr size_t kFreeWorkspaceBytes = size_t{64} << 20;
constexpr size_t kWorkspacePerOperandByte = 4;
constexpr size_t kWorkspaceAlignment = 256;

bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  fail(is_unsupported(status) ? Code::kUnimplemented
       : is_full              ? Code::kResourceExhausted
                              : Code::kInternal,
       "{} failed: {}", call, cudnnGetErrorString(status));
}

cudnnHandle_t handle_of(Context& context) {
  if (context.cudnn != nullptr) return context.cudnn;
  cudnnHandle_t created = nullptr;
  TENSORRILL_CHECK(cudnnCreate, &created);
  std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> handle(created, cudnnDestroy);
  TENSORRILL_CHECK(cudnnSetStream, created, context.stream);
  return context.cudnn = handle.release();
}

template <class Struct>
std::shared_ptr<Struct> make_descriptor(cudnnStatus_t (*create)(Struct**),
                                        cudnnStatus_t (*destroy)(Struct*)) {
  Struct* descriptor = nullptr;
  check(create(&descriptor), "Creating a cuDNN descriptor");
  return {descriptor, destroy};
}

class Descriptors {
 public:
  explicit Descriptors(const gpu::Convolve& convolve)
      : windows_(convolve.windows),
        type_(convolve.dtype == DType::kFloat32 ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE) {
    describe_images(input.get(), sizes(windows_.images, windows_.in_channels, &simd::WindowAxis::input));
    describe_images(output.get(), sizes(windows_.images, windows_.out_channels, &simd::WindowAxis::output));
    const std::vector<int> taps =
        sizes(windows_.out_channels, windows_.in_channels / convolve.groups, &simd::WindowAxis::taps);
    TENSORRILL_CHECK(cudnnSetFilterNdDescriptor, filter.get(), type_, CUDNN_TENSOR_NCHW,
                     to_int(std::ssize(taps)), taps.data());
    const std::vector<int> paddings = along_axes(&simd::WindowAxis::padding);
    TENSORRILL_CHECK(cudnnSetConvolutionNdDescriptor, convolution.get(), to_int(std::ssize(paddings)),
                     paddings.data(), along_axes(&simd::WindowAxis::stride).data(),
                     along_axes(&simd::WindowAxis::dilation).data(), CUDNN_CROSS_CORRELATION, type_);
    TENSORRILL_CHECK(cudnnSetConvolutionGroupCount, convolution.get(), to_int(convolve.groups));
    TENSORRILL_CHECK(cudnnSetConvolutionMathType, convolution.get(), CUDNN_FMA_MATH);  // The default is TF32.
  }

  std::shared_ptr<cudnnTensorStruct> input =
      make_descriptor(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnTensorStruct> output =
      make_descriptor(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  std::shared_ptr<cudnnFilterStruct> filter =
      make_descriptor(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  std::shared_ptr<cudnnConvolutionStruct> convolution =
      make_descriptor(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  size_t elements = 0;  // Of all three operands.

 private:
  using Field = int64_t simd::WindowAxis::*;

  // Images have many more algorithms than volumes.
  std::vector<int> along_axes(Field field) const {
    const simd::WindowAxis& z = windows_.axes[0];
    const size_t skipped = z.input == 1 && z.taps == 1 && z.padding == 0 ? 1 : 0;
    std::vector<int> values;
    for (const simd::WindowAxis& axis : std::span(windows_.axes).subspan(skipped))
      values.push_back(to_int(axis.*field));
    return values;
  }

  std::vector<int> sizes(int64_t count, int64_t channels, Field field) {
    std::vector<int> all = along_axes(field);
    all.insert(all.begin(), {to_int(count), to_int(channels)});
    int total = 1;
    for (const int size : all) total = to_int(int64_t{total} * size);
    elements += total;
    return all;
  }

  void describe_images(cudnnTensorDescriptor_t tensor, const std::vector<int>& sizes) const {
    std::vector<int> strides(sizes.size());
    std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), 1, std::multiplies());
    TENSORRILL_CHECK(cudnnSetTensorNdDescriptor, tensor, type_, to_int(std::ssize(sizes)), sizes.data(),
                     strides.data());
  }

  gpu::Windows windows_;
  cudnnDataType_t type_;
};

// The three passes have functions of the same form, over the descriptors of two operands and a result.
template <class Rating, class First, class Second, class Result, class Rate, class Measure, class Run>
RoutinePointer choose(cudnnHandle_t handle, DType dtype, const Descriptors& descriptors, First first,
                      Second second, Result result, Rate rate, Measure measure, Run run, const char* name) {
  const cudnnConvolutionDescriptor_t convolution = descriptors.convolution.get();
  std::array<Rating, 16> ratings{};
  int count = 0;
  check(rate(handle, first, second, convolution, result, to_int(ratings.size()), &count, ratings.data()),
        format("Rating the algorithms of {}", name).c_str());
  const size_t allowed =
      kFreeWorkspaceBytes + kWorkspacePerOperandByte * descriptors.elements * size_of(dtype);
  for (const Rating& rating : std::span(ratings).first(count)) {
    if (rating.status != CUDNN_STATUS_SUCCESS || rating.determinism != CUDNN_DETERMINISTIC) continue;
    size_t bytes = 0;
    const cudnnStatus_t status = measure(handle, first, second, convolution, result, rating.algo, &bytes);
    if (is_unsupported(status) || bytes > allowed) continue;
    check(status, format("Measuring the workspace of {}", name).c_str());

    const auto launch = [=, owner = descriptors, algorithm = rating.algo](Arrays arrays) {
      static constexpr float kFloats[] = {0, 1};
      static constexpr double kDoubles[] = {0, 1};
      const auto factor = [&](int i) -> const void* {
        return dtype == DType::kFloat32 ? static_cast<const void*>(&kFloats[i]) : &kDoubles[i];
      };
      void* workspace = nullptr;
      if (bytes > 0) {
        size_t room = bytes + kWorkspaceAlignment;
        workspace = arrays.last();
        std::align(kWorkspaceAlignment, bytes, workspace, room);
      }
      check(run(handle, factor(1), first, arrays.get(0), second, arrays.get(1), convolution, algorithm,
                workspace, bytes, factor(0), result, arrays.get(2)),
            name);
    };
    return routine_of(launch, bytes > 0 ? bytes + kWorkspaceAlignment : 0);
  }
  fail(Code::kUnimplemented, "{} has no deterministic algorithm for these shapes", name);
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Convolve& convolve) {
  const cudnnHandle_t handle = handle_of(context);
  const Descriptors d(convolve);
  if (convolve.pass == Pass::kForward) {
    return choose<cudnnConvolutionFwdAlgoPerf_t>(handle, convolve.dtype, d, d.input.get(), d.filter.get(),
                                                 d.output.get(), cudnnGetConvolutionForwardAlgorithm_v7,
                                                 cudnnGetConvolutionForwardWorkspaceSize,
                                                 cudnnConvolutionForward, "cudnnConvolutionForward");
  }
  if (convolve.pass == Pass::kInputGradient) {
    return choose<cudnnConvolutionBwdDataAlgoPerf_t>(
        handle, convolve.dtype, d, d.filter.get(), d.output.get(), d.input.get(),
        cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnGetConvolutionBackwardDataWorkspaceSize,
        cudnnConvolutionBackwardData, "cudnnConvolutionBackwardData");
  }
  return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
      handle, convolve.dtype, d, d.input.get(), d.output.get(), d.filter.get(),
      cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnnGetConvolutionBackwardFilterWorkspaceSize,
      cudnnConvolutionBackwardFilter, "cudnnConvolutionBackwardFilter");
}

}  // namespace tensorrill::core::cuda
