#include <Eigen/Core>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/dtype.h"

namespace tensorrill::core {
namespace {

template <class T>
constexpr bool kIsComplex = std::is_same_v<T, Complex64> || std::is_same_v<T, Complex128>;
template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Eigen::half> || std::is_same_v<T, Eigen::bfloat16>;

// C++ leaves a float that does not fit undefined. We give what TensorFlow gives on x86.
template <class To, class From>
To float_to_integer(From x) {
  if constexpr (std::is_same_v<To, uint64_t>) {
    if (x >= From(0x1p63) && x < From(0x1p64)) return static_cast<To>(x);
  }
  using Signed = std::conditional_t<(sizeof(To) < 4 || std::is_same_v<To, int32_t>), int32_t, int64_t>;
  constexpr Signed kLowest = std::numeric_limits<Signed>::lowest();
  return static_cast<To>(std::abs(x) < -static_cast<From>(kLowest) ? static_cast<Signed>(x) : kLowest);
}

template <class To, class From>
To convert_one(From x) {
  if constexpr (kIsHalf<From>) {
    return convert_one<To>(static_cast<float>(x));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return To(x);
  } else if constexpr (kIsComplex<From>) {
    return convert_one<To>(x.real());
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<typename To::value_type>(x));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    return float_to_integer<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

template <class Visitor>
void visit_storage(DType dtype, const Visitor& visit) {
  switch (dtype) {
    case DType::kFloat16: return visit.template operator()<Eigen::half>();
    case DType::kBFloat16: return visit.template operator()<Eigen::bfloat16>();
    case DType::kQInt8: dtype = DType::kInt8; break;
    case DType::kQUInt8: dtype = DType::kUInt8; break;
    case DType::kQInt16: dtype = DType::kInt16; break;
    case DType::kQUInt16: dtype = DType::kUInt16; break;
    case DType::kQInt32: dtype = DType::kInt32; break;
    default: break;
  }
  dispatch<float, double, int32_t, int64_t, bool, uint8_t, int8_t, int16_t, uint16_t, uint32_t, uint64_t,
           Complex64, Complex128>(dtype, visit);
}

template <class To, class From>
[[gnu::noinline]] void convert_all(const From* source, To* destination, int64_t count) {
  for (int64_t i = 0; i < count; ++i) destination[i] = convert_one<To>(source[i]);
}

}  // namespace

void convert(DType from, const void* source, DType to, void* destination, int64_t count) {
  if (!is_plain(from) || !is_plain(to)) {
    fail(Code::kUnimplemented, "Cast {} to {} is not supported", from, to);
  }
  visit_storage(from, [&]<class From>() {
    visit_storage(to, [&]<class To>() {
      convert_all(static_cast<const From*>(source), static_cast<To*>(destination), count);
    });
  });
}

}  // namespace tensorrill::core
