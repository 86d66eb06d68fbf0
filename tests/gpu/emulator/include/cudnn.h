#pragma once

#include <cuda_runtime.h>

enum cudnnStatus_t {
  CUDNN_STATUS_SUCCESS = 0,
  CUDNN_STATUS_NOT_SUPPORTED = 3000,
  CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED = 4004,
  CUDNN_STATUS_EXECUTION_FAILED = 5000,
};
#define CUDNN_STATUS_CATEGORY(status) ((status) / 1000 * 1000)

enum cudnnDataType_t { CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE };
enum cudnnTensorFormat_t { CUDNN_TENSOR_NCHW };
enum cudnnConvolutionMode_t { CUDNN_CROSS_CORRELATION };
enum cudnnMathType_t { CUDNN_DEFAULT_MATH, CUDNN_FMA_MATH };
enum cudnnDeterminism_t { CUDNN_NON_DETERMINISTIC, CUDNN_DETERMINISTIC };

using cudnnHandle_t = struct cudnnContext*;
using cudnnTensorDescriptor_t = struct cudnnTensorStruct*;
using cudnnFilterDescriptor_t = struct cudnnFilterStruct*;
using cudnnConvolutionDescriptor_t = struct cudnnConvolutionStruct*;

const char* cudnnGetErrorString(cudnnStatus_t status);
cudnnStatus_t cudnnCreate(cudnnHandle_t* handle);
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle);
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream);

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor);
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor);
cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
                                         const int* sizes, const int* strides);
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filter);
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter);
cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int* sizes);
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convolution);
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convolution);
cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int axes,
                                              const int* paddings, const int* strides, const int* dilations,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t precision);
cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups);
cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, cudnnMathType_t math);

struct AlgorithmRating {
  int algo;
  cudnnStatus_t status;
  cudnnDeterminism_t determinism;
};
using cudnnConvolutionFwdAlgoPerf_t = AlgorithmRating;
using cudnnConvolutionBwdDataAlgoPerf_t = AlgorithmRating;
using cudnnConvolutionBwdFilterAlgoPerf_t = AlgorithmRating;

// The three functions of the pass that reads `First` and `Second` and writes `Result`.
template <class First, class Second, class Result>
struct ConvolutionPass {
  static cudnnStatus_t rate(cudnnHandle_t handle, First* first, Second* second,
                            cudnnConvolutionDescriptor_t convolution, Result* result, int most, int* count,
                            AlgorithmRating* ratings);
  static cudnnStatus_t measure(cudnnHandle_t handle, First* first, Second* second,
                               cudnnConvolutionDescriptor_t convolution, Result* result, int algorithm,
                               size_t* bytes);
  static cudnnStatus_t run(cudnnHandle_t handle, const void* alpha, First* first, const void* first_data,
                           Second* second, const void* second_data, cudnnConvolutionDescriptor_t convolution,
                           int algorithm, void* workspace, size_t bytes, const void* beta, Result* result,
                           void* result_data);
};
using Forward = ConvolutionPass<cudnnTensorStruct, cudnnFilterStruct, cudnnTensorStruct>;
using BackwardData = ConvolutionPass<cudnnFilterStruct, cudnnTensorStruct, cudnnTensorStruct>;
using BackwardFilter = ConvolutionPass<cudnnTensorStruct, cudnnTensorStruct, cudnnFilterStruct>;

inline constexpr auto cudnnGetConvolutionForwardAlgorithm_v7 = Forward::rate;
inline constexpr auto cudnnGetConvolutionForwardWorkspaceSize = Forward::measure;
inline constexpr auto cudnnConvolutionForward = Forward::run;
inline constexpr auto cudnnGetConvolutionBackwardDataAlgorithm_v7 = BackwardData::rate;
inline constexpr auto cudnnGetConvolutionBackwardDataWorkspaceSize = BackwardData::measure;
inline constexpr auto cudnnConvolutionBackwardData = BackwardData::run;
inline constexpr auto cudnnGetConvolutionBackwardFilterAlgorithm_v7 = BackwardFilter::rate;
inline constexpr auto cudnnGetConvolutionBackwardFilterWorkspaceSize = BackwardFilter::measure;
inline constexpr auto cudnnConvolutionBackwardFilter = BackwardFilter::run;
