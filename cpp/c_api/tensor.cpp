#include "c_api/tensor.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "c_api/status.h"
#include "c_api/strings.h"

namespace tensorrill::c {
namespace {

constexpr std::align_val_t kAlignment{64};  // As TensorFlow's.

// Nothing reads its elements, which need not exist.
Tensor shape_only(std::span<const int64_t> dims, const void* data) {
  size_t count = 1;
  for (const int64_t size : dims) count *= size;
  return Tensor::borrow(DType::kUInt8, dims, {static_cast<const std::byte*>(data), count});
}

size_t bytes_needed(DType dtype, std::span<const int64_t> dims, size_t available) {
  const auto count = static_cast<size_t>(shape_only(dims, nullptr).size());
  const size_t size = element_size(dtype);
  if (size == 0 || count > available / size) throw InvalidArgumentError("The tensor does not fit its memory");
  return count * size;
}

}  // namespace

DType to_dtype(TF_DataType dtype) {
  const int number = dtype > TENSORRILL_REF_OFFSET ? dtype - TENSORRILL_REF_OFFSET : dtype;
  if (number < TF_FLOAT || number > TF_UINT64)
    throw InvalidArgumentError("Unknown DataType number " + std::to_string(dtype));
  return static_cast<DType>(number);
}

Tensor to_tensor(const TF_Tensor* tensor) {
  const Tensor& elements = required(tensor, "A tensor").elements;
  if (tensor->dtype != TF_STRING) return elements;
  std::vector<std::string> strings =
      read_strings({static_cast<char*>(tensor->data), tensor->bytes}, elements.size());
  Tensor own = Tensor::zeros(DType::kString, elements.dims());
  std::ranges::move(strings, own.mutable_values<std::string>().begin());
  return own;
}

TF_Tensor from_tensor(Tensor tensor) {
  const auto dtype = static_cast<TF_DataType>(tensor.dtype());
  if (dtype != TF_STRING) {
    const std::span<std::byte> bytes = tensor.mutable_bytes();
    return {dtype, std::move(tensor), bytes.data(), bytes.size()};
  }
  const auto block = std::make_shared<StringBlock>(tensor.values<std::string>());
  return {dtype, shape_only(tensor.dims(), block->data()), block->data(), tensor.size() * sizeof(TF_TString),
          block};
}

void hand_over(std::span<Tensor> tensors, TF_Tensor** destination) {
  size_t made = 0;
  try {
    for (; made < tensors.size(); ++made)
      destination[made] = new TF_Tensor(from_tensor(std::move(tensors[made])));
  } catch (...) {
    while (made > 0) delete std::exchange(destination[--made], nullptr);
    throw;
  }
}

}  // namespace tensorrill::c

using namespace tensorrill;
using namespace tensorrill::c;

size_t TF_DataTypeSize(TF_DataType dtype) {
  return guarded(nullptr, [&] { return element_size(to_dtype(dtype)); });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  return guarded(nullptr, [&] {
    const std::span shape = span_of(dims, num_dims);
    if (dtype == TF_STRING) {
      const auto block = std::make_shared<StringBlock>(length);
      return new TF_Tensor{dtype, shape_only(shape, block->data()), block->data(), length, block};
    }
    const size_t needed = bytes_needed(to_dtype(dtype), shape, length);
    // Hosts may ask for more, and then fill as much as TF_TensorByteSize says.
    const std::shared_ptr<void> memory(operator new(length, kAlignment),
                                       [](void* block) { operator delete(block, kAlignment); });
    const Tensor elements =
        Tensor::borrow(to_dtype(dtype), shape, {static_cast<std::byte*>(memory.get()), needed});
    return new TF_Tensor{dtype, elements, memory.get(), length, memory};
  });
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t length,
                        void (*deallocator)(void*, size_t, void*), void* deallocator_argument) {
  return guarded(nullptr, [&]() -> TF_Tensor* {
    const std::shared_ptr<void> memory(data, [=](void*) {
      if (deallocator != nullptr) deallocator(data, length, deallocator_argument);
    });
    if (data == nullptr && length > 0) return nullptr;
    const std::span shape = span_of(dims, num_dims);
    if (dtype == TF_STRING) return new TF_Tensor{dtype, shape_only(shape, data), data, length, memory};
    const size_t needed = bytes_needed(to_dtype(dtype), shape, length);
    if (reinterpret_cast<uintptr_t>(data) % TF_DataTypeSize(dtype) == 0) {
      const Tensor elements = Tensor::borrow(to_dtype(dtype), shape, {static_cast<std::byte*>(data), needed});
      return new TF_Tensor{dtype, elements, data, length, memory};
    }
    TF_Tensor* copy = TF_AllocateTensor(dtype, dims, num_dims, length);
    if (copy != nullptr) std::memcpy(copy->data, data, length);
    return copy;
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }
TF_DataType TF_TensorType(const TF_Tensor* tensor) { return tensor->dtype; }
int TF_NumDims(const TF_Tensor* tensor) { return static_cast<int>(tensor->elements.dims().size()); }
int64_t TF_TensorElementCount(const TF_Tensor* tensor) { return tensor->elements.size(); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->bytes; }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor->data; }

int64_t TF_Dim(const TF_Tensor* tensor, int axis) {
  return axis >= 0 && axis < TF_NumDims(tensor) ? tensor->elements.dims()[axis] : -1;
}
