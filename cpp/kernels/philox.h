// The Philox 4x32-10 generator, and TensorFlow's ways to turn its words into numbers, for any device.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#ifdef __CUDACC__
#define TENSORRILL_ANY_DEVICE __host__ __device__
#else
#define TENSORRILL_ANY_DEVICE
#endif

namespace tensorrill::core {

// A stream of random words that can start at any block of four.
class Philox {
 public:
  using Block = std::array<uint32_t, 4>;

  constexpr Philox(uint64_t key, uint64_t stream, uint64_t position)
      : key_(key), stream_(stream), position_(position) {}

  constexpr Philox skipped(uint64_t blocks) const { return {key_, stream_, position_ + blocks}; }

  uint64_t key() const { return key_; }
  uint64_t stream() const { return stream_; }
  uint64_t position() const { return position_; }

  constexpr Block next_block() {
    Block block = {low(position_), high(position_), low(stream_), high(stream_)};
    ++position_;
    uint32_t key_low = low(key_);
    uint32_t key_high = high(key_);
    for (int round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * block[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * block[2];
      block = {high(second) ^ block[1] ^ key_low, low(second), high(first) ^ block[3] ^ key_high, low(first)};
      key_low += 0x9E3779B9;
      key_high += 0xBB67AE85;
    }
    return block;
  }

 private:
  static constexpr uint32_t low(uint64_t x) { return static_cast<uint32_t>(x); }
  static constexpr uint32_t high(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

  uint64_t key_;
  uint64_t stream_;
  uint64_t position_;
};

// Hands out a stream one word at a time.
class RandomWords {
 public:
  constexpr explicit RandomWords(Philox philox) : philox_(philox) {}

  constexpr uint32_t next() {
    if (used_ == block_.size()) {
      block_ = philox_.next_block();
      used_ = 0;
    }
    return block_[used_++];
  }

 private:
  Philox philox_;
  Philox::Block block_ = {};
  size_t used_ = block_.size();
};

// In [0, 1), with `bits` random bits: fewer than 23 serve the 16-bit floats.
constexpr float uniform_float(uint32_t word, int bits = 23) {
  return std::bit_cast<float>(0x3F800000U | (word << (32 - bits) >> 9)) - 1;
}

template <class T>
constexpr T uniform(RandomWords& words) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return uniform_float(words.next());
  } else {
    const uint64_t high = 0x3FF00000U | (words.next() & 0xFFFFFU);
    return std::bit_cast<double>(high << 32 | words.next()) - 1;
  }
}

// A number below `limit`. The lowest words would bias it, so they are drawn again.
template <class Unsigned>
Unsigned uniform_below(RandomWords& words, Unsigned limit) {
  const Unsigned lowest = std::has_single_bit(limit) ? 0 : ~Unsigned{0} % limit + 1;
  for (;;) {
    Unsigned bits = words.next();
    if constexpr (sizeof(Unsigned) == 8) bits |= Unsigned{words.next()} << 32;
    if (bits >= lowest) return bits % limit;
  }
}

// Two independent standard normals, by Box and Muller's method.
template <class T>
TENSORRILL_ANY_DEVICE std::array<T, 2> normal_pair(RandomWords& words) {
  const T radius = std::sqrt(-2 * std::log(std::max(uniform<T>(words), static_cast<T>(1e-7))));
  const auto angle = static_cast<T>(2 * std::numbers::pi * uniform<T>(words));
  return {std::sin(angle) * radius, std::cos(angle) * radius};
}

// A run advances the stream by this many blocks for each element, whether it used them or not.
inline constexpr uint64_t kBlocksPerElement = 256;

// Elements are drawn in groups as large as one block of words.
template <class T>
inline constexpr int64_t kGroupSize = sizeof(Philox::Block) / sizeof(T);

// Rejected draws use up words, so a truncated group has room for many.
template <class T>
inline constexpr uint64_t kBlocksPerTruncatedGroup = kGroupSize<T> * kBlocksPerElement / 4;

template <class T>
TENSORRILL_ANY_DEVICE void draw_uniforms(Philox philox, T* group) {
  RandomWords words(philox);
  for (int i = 0; i < kGroupSize<T>; ++i) group[i] = uniform<T>(words);
}

template <class T>
TENSORRILL_ANY_DEVICE void draw_normals(Philox philox, bool is_truncated, T* group) {
  RandomWords words(philox);
  for (int count = 0; count < kGroupSize<T>;) {
    for (const T value : normal_pair<T>(words)) {
      if (count < kGroupSize<T> && (!is_truncated || std::abs(value) < 2)) group[count++] = value;
    }
  }
}

}  // namespace tensorrill::core
