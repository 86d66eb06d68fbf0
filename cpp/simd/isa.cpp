#include "simd/isa.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace tensorrill::core::simd {
namespace {

Isa best_supported() {
#ifdef __x86_64__
  // Every processor with AVX2 and FMA has F16C, for which older compilers have no test.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::kBaseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return avx512 ? Isa::kAvx512 : Isa::kAvx2;
#else
  return Isa::kBaseline;
#endif
}

Isa best_allowed() {
  const char* value = std::getenv("TENSORRILL_MAX_ISA");
  const std::string name = value == nullptr ? "" : value;
  if (name.empty()) return Isa::kAvx512;
  for (const Isa isa : {Isa::kBaseline, Isa::kAvx2, Isa::kAvx512}) {
    if (name == isa_name(isa)) return isa;
  }
  throw std::invalid_argument("TENSORRILL_MAX_ISA must be baseline, avx2 or avx512, but is '" + name + "'");
}

}  // namespace

Isa active_isa() {
  static const Isa isa = std::min(best_supported(), best_allowed());
  return isa;
}

const char* isa_name(Isa isa) {
  switch (isa) {
    case Isa::kAvx512: return "avx512";
    case Isa::kAvx2: return "avx2";
    default: return "baseline";
  }
}

}  // namespace tensorrill::core::simd
