// Convolutions, as cuDNN's documentation defines them. Like the real one, it rates some algorithms that must
// not be chosen.

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "machine.h"

using namespace emulator;

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

// Of five axes: count, channels, z, y and x.
struct cudnnTensorStruct {
  cudnnDataType_t type;
  int rank;
  std::array<int, 5> sizes;
  std::array<int, 5> strides;

  size_t elements() const { return size_t{1} * sizes[0] * strides[0]; }
  int offset(int count, int channel, const std::array<int, 3>& pixel) const {
    return count * strides[0] + channel * strides[1] + pixel[0] * strides[2] + pixel[1] * strides[3] +
           pixel[2] * strides[4];
  }

  template <class Visit>
  void for_each_pixel(const Visit& visit) const {
    for (int z = 0; z < sizes[2]; ++z) {
      for (int y = 0; y < sizes[3]; ++y) {
        for (int x = 0; x < sizes[4]; ++x) visit(std::array{z, y, x});
      }
    }
  }
};

struct cudnnFilterStruct : cudnnTensorStruct {};

struct cudnnConvolutionStruct {
  int axes = 0;
  std::array<int, 3> paddings = {0, 0, 0};
  std::array<int, 3> strides = {1, 1, 1};
  std::array<int, 3> dilations = {1, 1, 1};
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

enum Algorithm { kAtomic, kUnsupported, kGreedy, kGood };
constexpr size_t kGoodWorkspaceBytes = 1000;

struct Problem {
  cudnnTensorStruct input;
  cudnnFilterStruct filter;
  cudnnTensorStruct output;
  cudnnConvolutionStruct convolution;

  void check() const {
    const cudnnConvolutionStruct& c = convolution;
    require(input.rank == c.axes + 2 && filter.rank == input.rank && output.rank == input.rank,
            "ranks agree");
    require(filter.type == input.type && output.type == input.type, "types agree");
    require(c.math == CUDNN_FMA_MATH, "TF32 is turned off");
    require(output.sizes[0] == input.sizes[0] && output.sizes[1] == filter.sizes[0] &&
                input.sizes[1] == filter.sizes[1] * c.groups && filter.sizes[0] % c.groups == 0,
            "images and channels agree");
    for (int k = 0; k < 3; ++k) {
      const int room =
          input.sizes[k + 2] + 2 * c.paddings[k] - (filter.sizes[k + 2] - 1) * c.dilations[k] - 1;
      require(room >= 0 && output.sizes[k + 2] == 1 + room / c.strides[k], "the output has cuDNN's size");
    }
  }

  // Calls `visit(input offset, filter offset, output offset)` for each product.
  template <class Visit>
  void for_each_term(const Visit& visit) const {
    const int depth = filter.sizes[1];
    const int columns = filter.sizes[0] / convolution.groups;
    output.for_each_pixel([&](const std::array<int, 3>& out) {
      filter.for_each_pixel([&](const std::array<int, 3>& tap) {
        std::array<int, 3> in = {};
        for (int k = 0; k < 3; ++k) {
          in[k] =
              out[k] * convolution.strides[k] + tap[k] * convolution.dilations[k] - convolution.paddings[k];
          if (in[k] < 0 || in[k] >= input.sizes[k + 2]) return;
        }
        for (int n = 0; n < input.sizes[0]; ++n) {
          for (int k = 0; k < filter.sizes[0]; ++k) {
            const int x = input.offset(n, k / columns * depth, in);
            const int w = filter.offset(k, 0, tap);
            const int y = output.offset(n, k, out);
            for (int c = 0; c < depth; ++c) visit(x + c * input.strides[1], w + c * filter.strides[1], y);
          }
        }
      });
    });
  }
};

namespace {

template <class First, class Second, class Result>
Problem problem_of(const First& first, const Second& second, const Result& result,
                   const cudnnConvolutionStruct& convolution) {
  if constexpr (std::is_same_v<Second, cudnnFilterStruct>) {
    return {first, second, result, convolution};
  } else if constexpr (std::is_same_v<First, cudnnFilterStruct>) {
    return {result, first, second, convolution};
  } else {
    return {first, result, second, convolution};
  }
}

template <class Struct>
cudnnStatus_t create(Struct** made) {
  *made = new Struct();
  return CUDNN_STATUS_SUCCESS;
}

template <class Struct>
cudnnStatus_t destroy(Struct* made) {
  delete made;
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "emulated failure"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return create(handle); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor) { return create(tensor); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) { return destroy(tensor); }
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filter) { return create(filter); }
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter) { return destroy(filter); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convolution) {
  return create(convolution);
}
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convolution) {
  return destroy(convolution);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
                                         const int* sizes, const int* strides) {
  require(rank == 4 || rank == 5, "a tensor has four or five axes");
  *tensor = {type, rank, {1, 1, 1, 1, 1}, {}};
  for (int axis = 0; axis < rank; ++axis) {
    require(sizes[axis] > 0 && strides[axis] > 0, "sizes and strides are positive");
    const int own = axis < 2 ? axis : axis + 5 - rank;
    tensor->sizes[own] = sizes[axis];
    tensor->strides[own] = strides[axis];
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t /*format*/, int rank, const int* sizes) {
  cudnnSetTensorNdDescriptor(filter, type, rank, sizes, sizes);
  const auto [k, c, z, y, x] = filter->sizes;
  filter->strides = {c * z * y * x, z * y * x, y * x, x, 1};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int axes,
                                              const int* paddings, const int* strides, const int* dilations,
                                              cudnnConvolutionMode_t /*mode*/,
                                              cudnnDataType_t /*precision*/) {
  convolution->axes = axes;
  std::copy_n(paddings, axes, convolution->paddings.end() - axes);
  std::copy_n(strides, axes, convolution->strides.end() - axes);
  std::copy_n(dilations, axes, convolution->dilations.end() - axes);
  require(std::ranges::min(convolution->paddings) >= 0, "padding is not negative");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups) {
  convolution->groups = groups;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, cudnnMathType_t math) {
  convolution->math = math;
  return CUDNN_STATUS_SUCCESS;
}

template <class First, class Second, class Result>
cudnnStatus_t ConvolutionPass<First, Second, Result>::rate(cudnnHandle_t /*handle*/, First* first,
                                                           Second* second,
                                                           cudnnConvolutionDescriptor_t convolution,
                                                           Result* result, int most, int* count,
                                                           AlgorithmRating* ratings) {
  const Call call("cudnnGetConvolutionAlgorithm");
  const Problem problem = problem_of(*first, *second, *result, *convolution);
  problem.check();
  if (call.fails()) return CUDNN_STATUS_NOT_SUPPORTED;
  *count = std::min(most, kGood + 1);
  for (int i = 0; i < *count; ++i) {
    ratings[i] = {i, i == kUnsupported ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS,
                  i == kAtomic ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC};
  }
  return CUDNN_STATUS_SUCCESS;
}

template <class First, class Second, class Result>
cudnnStatus_t ConvolutionPass<First, Second, Result>::measure(cudnnHandle_t /*handle*/, First*, Second*,
                                                              cudnnConvolutionDescriptor_t /*convolution*/,
                                                              Result*, int algorithm, size_t* bytes) {
  *bytes = algorithm == kGreedy ? size_t{1} << 40 : kGoodWorkspaceBytes;
  return CUDNN_STATUS_SUCCESS;
}

template <class First, class Second, class Result>
cudnnStatus_t ConvolutionPass<First, Second, Result>::run(
    cudnnHandle_t handle, const void* alpha, First* first, const void* first_data, Second* second,
    const void* second_data, cudnnConvolutionDescriptor_t convolution, int algorithm, void* workspace,
    size_t bytes, const void* beta, Result* result, void* result_data) {
  const Call call("cudnnConvolution");
  require(algorithm == kGood && bytes == kGoodWorkspaceBytes,
          "the algorithm is usable and has its workspace");
  require(is_on_current_device(workspace, bytes) && reinterpret_cast<uintptr_t>(workspace) % 256 == 0,
          "the workspace is aligned device memory");
  if (call.fails()) return CUDNN_STATUS_EXECUTION_FAILED;
  const auto convolve = [&]<class T>(T) {
    const auto* a = static_cast<const T*>(first_data);
    const auto* b = static_cast<const T*>(second_data);
    auto* out = static_cast<T*>(result_data);
    require(is_on_current_device(a, first->elements() * sizeof(T)) &&
                is_on_current_device(b, second->elements() * sizeof(T)) &&
                is_on_current_device(out, result->elements() * sizeof(T)),
            "tensors are in device memory");
    require(*static_cast<const T*>(alpha) == 1 && *static_cast<const T*>(beta) == 0, "alpha is 1 and beta 0");
    enqueue(handle->stream,
            [=, size = result->elements(), problem = problem_of(*first, *second, *result, *convolution)] {
              std::memset(workspace, 0xFF, bytes);
              std::vector<double> sums(size);
              problem.for_each_term([&](int x, int w, int y) {
                if (std::is_same_v<ConvolutionPass, Forward>) sums[y] += double{a[x]} * b[w];
                if (std::is_same_v<ConvolutionPass, BackwardData>) sums[x] += double{a[w]} * b[y];
                if (std::is_same_v<ConvolutionPass, BackwardFilter>) sums[w] += double{a[x]} * b[y];
              });
              std::ranges::copy(sums, out);
            });
  };
  result->type == CUDNN_DATA_FLOAT ? convolve(0.0F) : convolve(0.0);
  return CUDNN_STATUS_SUCCESS;
}

template struct ConvolutionPass<cudnnTensorStruct, cudnnFilterStruct, cudnnTensorStruct>;
template struct ConvolutionPass<cudnnFilterStruct, cudnnTensorStruct, cudnnTensorStruct>;
template struct ConvolutionPass<cudnnTensorStruct, cudnnTensorStruct, cudnnFilterStruct>;
