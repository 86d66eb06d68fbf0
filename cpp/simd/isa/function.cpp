#include "simd/function_routines.h"
#include "simd/isa/combine.h"
#include "simd/isa/derived_math.h"

namespace tensorrill::core::simd::TENSORRILL_ISA {
namespace {

template <class T, Vec<T> (*kFunction)(Vec<T>)>
void along(const void* const* arguments, void* results, int64_t count, float /*parameter*/) {
  const auto* in = static_cast<const T*>(arguments[0]);
  auto* out = static_cast<T*>(results);
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    const bool is_whole = i + kLanes<T> <= count;
    const Vec<T> y = kFunction(is_whole ? load(in + i) : load_partial(in + i, count - i));
    is_whole ? store(out + i, y) : store_partial(out + i, y, count - i);
  }
}

void floor_quotients(const void* const* arguments, void* results, int64_t count, float /*parameter*/) {
  const auto* x = static_cast<const double*>(arguments[0]);
  const auto* y = static_cast<const double*>(arguments[1]);
  auto* out = static_cast<double*>(results);
  int64_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) store(out + i, floor(load(x + i) / load(y + i)));
  for (; i < count; ++i) out[i] = __builtin_floor(x[i] / y[i]);
}

// Rarer functions are written once, for float64.
template <ElementLoop kLoop>
void in_doubles(const void* const* arguments, void* results, int64_t count, float /*parameter*/) {
  double block[kMaxBlock];
  const void* operand = block;
  for (int64_t first = 0; first < count; first += kMaxBlock) {
    const int64_t size = min<int64_t>(kMaxBlock, count - first);
    for (int64_t i = 0; i < size; ++i) block[i] = static_cast<const float*>(arguments[0])[first + i];
    kLoop(&operand, block, size, 0);
    for (int64_t i = 0; i < size; ++i) static_cast<float*>(results)[first + i] = static_cast<float>(block[i]);
  }
}

// These are no opcodes because their fallback calls the C library, which would evict the accumulator.
template <class T, bool kIsCosine>
TENSORRILL_INLINE Vec<T> sinusoid(Vec<T> x) {
  Vec<T> y = shifted_sine(x, kIsCosine ? 1 : 0);
  if (combine_lanes<Max>(abs(x)) < kLargestAngle) return y;
  for (int i = 0; i < kLanes<T>; ++i) {
    if (__builtin_fabs(x[i]) >= kLargestAngle)
      y[i] = static_cast<T>(kIsCosine ? __builtin_cos(x[i]) : __builtin_sin(x[i]));
  }
  return y;
}

TENSORRILL_INLINE Doubles tan(Doubles x) { return sinusoid<double, false>(x) / sinusoid<double, true>(x); }

template <Doubles (*kFunction)(Doubles)>
constexpr FunctionLoops for_float64(const char* op) {
  return {op, nullptr, along<double, kFunction>};
}

template <Doubles (*kFunction)(Doubles)>
constexpr FunctionLoops for_both(const char* op) {
  return {op, in_doubles<along<double, kFunction>>, along<double, kFunction>};
}

constexpr FunctionLoops kLoops[] = {
    {"Sin", along<float, sinusoid<float, false>>, along<double, sinusoid<double, false>>},
    {"Cos", along<float, sinusoid<float, true>>, along<double, sinusoid<double, true>>},
    for_both<tan>("Tan"),
    {"Asin", along<float, asin>, along<double, asin>},
    {"Acos", along<float, acos>, along<double, acos>},
    {"Atan", along<float, atan>, along<double, atan>},
    for_both<sinh>("Sinh"),
    for_both<cosh>("Cosh"),
    for_both<asinh>("Asinh"),
    for_both<acosh>("Acosh"),
    {"Atanh", along<float, atanh>, along<double, atanh>},
    {"Erfc", along<float, erfc>, along<double, erfc>},
    for_float64<erf>("Erf"),
    {"FloorDiv", nullptr, floor_quotients},
    for_float64<floor>("Floor"),
    for_float64<ceil>("Ceil"),
    for_float64<round>("Round"),
    for_float64<round>("Rint"),
    for_float64<exp>("Exp"),
    for_float64<expm1>("Expm1"),
    for_float64<log>("Log"),
    for_float64<log1p>("Log1p"),
    for_float64<tanh>("Tanh"),
    for_float64<sigmoid>("Sigmoid"),
    for_float64<softplus>("Softplus"),
    for_float64<elu>("Elu"),
};

#ifdef __F16C__
void from_halves(const void* const* arguments, void* results, int64_t count, float /*parameter*/) {
  const auto* in = static_cast<const uint16_t*>(arguments[0]);
  auto* out = static_cast<float*>(results);
  int64_t i = 0;
  for (; i + 8 <= count; i += 8)
    _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in + i))));
  for (; i < count; ++i) out[i] = _cvtsh_ss(in[i]);
}

void to_halves(const void* const* arguments, void* results, int64_t count, float /*parameter*/) {
  const auto* in = static_cast<const float*>(arguments[0]);
  auto* out = static_cast<uint16_t*>(results);
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < count; ++i) out[i] = _cvtss_sh(in[i], _MM_FROUND_TO_NEAREST_INT);
}
#else
constexpr ElementLoop from_halves = nullptr;
constexpr ElementLoop to_halves = nullptr;
#endif

}  // namespace

const FunctionRoutines kFunctionRoutines = {kLoops, kLoops + sizeof kLoops / sizeof *kLoops, from_halves,
                                            to_halves};

}  // namespace tensorrill::core::simd::TENSORRILL_ISA
