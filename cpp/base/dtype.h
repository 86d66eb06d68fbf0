#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace tensorrill::core {

inline constexpr int kDTypeCount = 24;
// Added to a dtype's number in files and in Python when a tensor is a reference to a variable.
inline constexpr int kRefOffset = 100;

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

// Fails on a number that names no dtype. Drops the reference mark.
DType dtype_from_number(int64_t number);
std::optional<DType> dtype_from_name(std::string_view name);

// Bytes per element. A string element is a std::string, a resource element a pointer.
constexpr size_t size_of(DType dtype) {
  constexpr uint8_t kString = sizeof(std::string);
  constexpr uint8_t kPointer = sizeof(void*);
  constexpr uint8_t kSizes[kDTypeCount] = {0, 4, 8, 4, 1, 2, 1,  kString, 8,        8,        1, 1,
                                           1, 4, 2, 2, 2, 2, 16, 2,       kPointer, kPointer, 4, 8};
  return kSizes[static_cast<int>(dtype)];
}

bool is_floating(DType dtype);
bool is_integer(DType dtype);
bool is_complex(DType dtype);
bool is_quantized(DType dtype);
// A number or a bool: any bytes of the right length may be copied in and out.
bool is_plain(DType dtype);

// The dtype in which arithmetic on `dtype` is done: float32 for the 16-bit floats, int32 or int64 for
// the narrow integers, and otherwise `dtype` itself.
DType widened(DType dtype);

// Any other type is taken for a pointer to a resource.
template <class T>
consteval DType dtype_of() {
  return Element<T> ? kDTypeOf<T> : DType::kResource;
}

// Calls `visit.operator()<T>()` for the one of the listed types that `dtype` names:
//   return dispatch<float, double>(dtype, [&]<class T>() -> Step { ... });
template <class T, class... Rest, class Visitor>
auto dispatch(DType dtype, const Visitor& visit) {
  if (dtype == dtype_of<T>()) return visit.template operator()<T>();
  if constexpr (sizeof...(Rest) > 0) {
    return dispatch<Rest...>(dtype, visit);
  } else {
    fail(Code::kInvalidArgument, "No OpKernel was registered to support this op with dtype {}", dtype);
  }
}

// Converts `count` numbers as TensorFlow's Cast does. Fails unless both dtypes are plain.
void convert(DType from, const void* source, DType to, void* destination, int64_t count);

}  // namespace tensorrill::core
