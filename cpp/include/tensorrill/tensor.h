#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <string>

#include "tensorrill/dtype.h"
#include "tensorrill/export.h"
#include "tensorrill/list.h"

namespace tensorrill {

// Bytes per element of a number or a bool, and 0 for any other dtype.
TENSORRILL_API size_t element_size(DType dtype) noexcept;

// A dense row-major array in the host's memory. Copies share the elements.
class TENSORRILL_API Tensor {
 public:
  Tensor() noexcept;  // Holds nothing, and its dtype is kInvalid.
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept;
  Tensor& operator=(const Tensor& other);
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor();

  // Strings start empty.
  static Tensor zeros(DType dtype, List<int64_t> dims);
  // A copy of the values: `Tensor::of<float>({2, 2}, {1, 2, 3, 4})`.
  template <Element T>
  static Tensor of(List<int64_t> dims, List<T> values) {
    return borrow(dims, values).clone();
  }
  template <Element T>
  static Tensor scalar(const T& value) {
    return of<T>({}, std::span(&value, 1));
  }
  static Tensor scalar(const char* text) { return scalar<std::string>(text); }

  // Refers to the host's own elements, which the library never writes and never keeps after a call returns.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range> && Element<std::ranges::range_value_t<Range>>
  static Tensor borrow(List<int64_t> dims, Range&& values) {
    return borrow(kDTypeOf<std::ranges::range_value_t<Range>>, dims, std::as_bytes(std::span(values)));
  }
  // For the dtypes that have no C++ type. The bytes must be aligned for their dtype.
  static Tensor borrow(DType dtype, List<int64_t> dims, std::span<const std::byte> bytes);

  DType dtype() const noexcept;
  std::span<const int64_t> dims() const noexcept;
  int64_t size() const noexcept;

  // These throw if T is not the tensor's dtype. A borrowed tensor is not mutable.
  template <Element T>
  std::span<const T> values() const {
    return {static_cast<const T*>(data_as(kDTypeOf<T>)), static_cast<size_t>(size())};
  }
  template <Element T>
  std::span<T> mutable_values() {
    return {static_cast<T*>(mutable_data_as(kDTypeOf<T>)), static_cast<size_t>(size())};
  }
  // The only element.
  template <Element T>
  T item() const {
    check_one_element();
    return values<T>()[0];
  }
  // Of numbers or bools.
  std::span<const std::byte> bytes() const;
  std::span<std::byte> mutable_bytes();

  // Owns its elements and shares them with nothing.
  Tensor clone() const;

 private:
  friend struct detail::Access;

  const void* data_as(DType dtype) const;
  void* mutable_data_as(DType dtype);
  void check_one_element() const;

  alignas(8) std::byte state_[128];  // In place, so that borrowing allocates nothing.
};

}  // namespace tensorrill
