#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

namespace tensorrill {

// The numbers are those of TensorFlow's `DataType`.
enum class DType : uint8_t {
  kInvalid = 0,
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUInt8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQInt8 = 11,
  kQUInt8 = 12,
  kQInt32 = 13,
  kBFloat16 = 14,
  kQInt16 = 15,
  kQUInt16 = 16,
  kUInt16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,
  kVariant = 21,
  kUInt32 = 22,
  kUInt64 = 23,
};

// Invalid for any other type. The 16-bit floats and the quantized types have no C++ type.
template <class T>
inline constexpr DType kDTypeOf = [] {
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  if (std::is_same_v<T, int8_t>) return DType::kInt8;
  if (std::is_same_v<T, int16_t>) return DType::kInt16;
  if (std::is_same_v<T, int32_t>) return DType::kInt32;
  if (std::is_same_v<T, int64_t>) return DType::kInt64;
  if (std::is_same_v<T, uint8_t>) return DType::kUInt8;
  if (std::is_same_v<T, uint16_t>) return DType::kUInt16;
  if (std::is_same_v<T, uint32_t>) return DType::kUInt32;
  if (std::is_same_v<T, uint64_t>) return DType::kUInt64;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, std::complex<float>>) return DType::kComplex64;
  if (std::is_same_v<T, std::complex<double>>) return DType::kComplex128;
  if (std::is_same_v<T, std::string>) return DType::kString;
  return DType::kInvalid;
}();

template <class T>
concept Element = kDTypeOf<T> != DType::kInvalid;

}  // namespace tensorrill
