#pragma once

#include <memory>

#include "tensorflow/c/tf_tensor.h"
#include "tensorrill/tensor.h"

// Copies share the elements.
struct TF_Tensor {
  TF_DataType dtype;
  // It owns the numbers or borrows them from `memory`. For strings, it gives only the dimensions.
  tensorrill::Tensor elements;
  void* data;
  size_t bytes;
  std::shared_ptr<void> memory = {};
};

namespace tensorrill::c {

// Drops the reference mark, and throws on a number that names no dtype.
DType to_dtype(TF_DataType dtype);
// Numbers are not copied, so the result may be valid only while `tensor` is.
Tensor to_tensor(const TF_Tensor* tensor);
// `tensor` must own its elements.
TF_Tensor from_tensor(Tensor tensor);
// Sets all of `destination` or none.
void hand_over(std::span<Tensor> tensors, TF_Tensor** destination);

}  // namespace tensorrill::c
