#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/function_ref.h"

// The checksum of checkpoints and records.
namespace tensorrill::core {

// Goes on from `before`, the checksum of what came earlier.
uint32_t crc32c(std::string_view bytes, uint32_t before = 0);

// The checksum of `size` bytes that `part(offset, count)` hands out, a part at a time and on several threads.
uint32_t crc32c_in_parts(uint64_t size, int threads, FunctionRef<const char*(uint64_t, uint64_t)> part);

// As files hold it.
constexpr uint32_t masked(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

}  // namespace tensorrill::core
