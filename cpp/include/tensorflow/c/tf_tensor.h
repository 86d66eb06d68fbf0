// Dense row-major arrays. The elements of a TF_STRING tensor are TF_TString.
#ifndef TENSORFLOW_C_TF_TENSOR_H_
#define TENSORFLOW_C_TF_TENSOR_H_

#include <stdbool.h>
#include <stdint.h>

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Tensor TF_Tensor;

// Both give null if `length` bytes are too few, or the shape or the dtype is invalid.
TF_CAPI_EXPORT TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims,
                                            size_t length);
// Uses `data` in place, unless it is misaligned. Calls `deallocator` exactly once, even on failure.
TF_CAPI_EXPORT TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data,
                                       size_t length,
                                       void (*deallocator)(void* data, size_t length, void* argument),
                                       void* deallocator_argument);
TF_CAPI_EXPORT void TF_DeleteTensor(TF_Tensor* tensor);

TF_CAPI_EXPORT TF_DataType TF_TensorType(const TF_Tensor* tensor);
TF_CAPI_EXPORT int TF_NumDims(const TF_Tensor* tensor);
TF_CAPI_EXPORT int64_t TF_Dim(const TF_Tensor* tensor, int axis);
TF_CAPI_EXPORT int64_t TF_TensorElementCount(const TF_Tensor* tensor);
TF_CAPI_EXPORT size_t TF_TensorByteSize(const TF_Tensor* tensor);
TF_CAPI_EXPORT void* TF_TensorData(const TF_Tensor* tensor);

// For a string tensor that goes in with TensorFlow 1's layout: a uint64_t offset for each element, and then
// the encoded strings. Results never have that layout. Both return the size of the encoding.
TF_CAPI_EXPORT size_t TF_StringEncodedSize(size_t length);
TF_CAPI_EXPORT size_t TF_StringEncode(const char* bytes, size_t length, char* destination, size_t capacity,
                                      TF_Status* status);

#ifdef __cplusplus
}
#endif

#endif
