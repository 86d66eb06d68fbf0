#include "formats/crc32c.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/thread_pool.h"

namespace tensorrill::core {
namespace {

// Stays in the cache between being read and being summed.
constexpr uint64_t kPartBytes = 256 << 10;

// A remainder is a polynomial whose highest bit is the constant term.
constexpr uint32_t kOne = 1U << 31;
constexpr uint32_t times_x(uint32_t a) { return (a >> 1) ^ ((a & 1) * 0x82f63b78); }

uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1, b = times_x(b)) product ^= (a >> 31) * b;
  return product;
}

// The factor by which a checksum moves past this many more bytes.
uint32_t shift_by(uint64_t bytes) {
  uint32_t factor = kOne;
  for (uint32_t power = kOne >> 8; bytes != 0; bytes >>= 1, power = multiply(power, power)) {
    if ((bytes & 1) != 0) factor = multiply(factor, power);
  }
  return factor;
}

constexpr auto kByteSteps = [] {
  std::array<uint32_t, 256> steps{};
  for (uint32_t byte = 0; byte < steps.size(); ++byte) {
    steps[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) steps[byte] = times_x(steps[byte]);
  }
  return steps;
}();

#if defined(__x86_64__)
[[gnu::target("sse4.2")]] uint32_t take_words(std::string_view& bytes, uint32_t state) {
  uint64_t wide = state;
  const size_t count = bytes.size() / 8;
  for (size_t i = 0; i < count; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + 8 * i, 8);
    wide = __builtin_ia32_crc32di(wide, word);
  }
  bytes.remove_prefix(8 * count);
  return static_cast<uint32_t>(wide);
}
#endif

}  // namespace

uint32_t crc32c(std::string_view bytes, uint32_t before) {
  uint32_t state = ~before;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("sse4.2")) state = take_words(bytes, state);
#endif
  for (const char byte : bytes)
    state = kByteSteps[(state ^ static_cast<uint8_t>(byte)) & 0xff] ^ (state >> 8);
  return ~state;
}

uint32_t crc32c_in_parts(uint64_t size, int threads, FunctionRef<const char*(uint64_t, uint64_t)> part) {
  std::vector<uint32_t> sums((size + kPartBytes - 1) / kPartBytes);
  const auto size_of_part = [&](uint64_t i) { return std::min(kPartBytes, size - i * kPartBytes); };
  parallel_for(threads, std::ssize(sums), Cost::per_item(kPartBytes), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      sums[i] = crc32c({part(i * kPartBytes, size_of_part(i)), size_of_part(i)});
  });
  static const uint32_t whole_part = shift_by(kPartBytes);
  uint32_t crc = sums.empty() ? 0 : sums[0];
  for (size_t i = 1; i < sums.size(); ++i)
    crc = multiply(crc, i + 1 < sums.size() ? whole_part : shift_by(size_of_part(i))) ^ sums[i];
  return crc;
}

}  // namespace tensorrill::core
