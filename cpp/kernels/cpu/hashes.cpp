#include "kernels/cpu/hashes.h"

#include <bit>
#include <cstring>
#include <utility>

namespace tensorrill::core {
namespace {

using std::rotl;
using std::rotr;

uint64_t load(const char* bytes, size_t count = 8) {
  uint64_t word = 0;
  if (count > 0) std::memcpy(&word, bytes, count);
  return word;
}

// The first word, or all that there is.
uint64_t load(std::string_view text) {
  uint64_t word = 0;
  text.copy(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

uint64_t fold(uint64_t value) { return value ^ (value >> 47); }

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127, kPrime1 = 0xb492b66fbe98f273, kPrime2 = 0x9ae16a3b2f90404f;

uint64_t mix(uint64_t u, uint64_t v, uint64_t factor) {
  return fold((v ^ fold((u ^ v) * factor)) * factor) * factor;
}

uint64_t fingerprint_short(const char* s, uint64_t size) {
  const uint64_t factor = kPrime2 + 2 * size;
  const char* const end = s + size;
  if (size == 0) return kPrime2;
  if (size < 4) {
    const uint64_t y = load(s, 1) + (load(s + size / 2, 1) << 8);
    const uint64_t z = size + (load(end - 1, 1) << 2);
    return fold((y * kPrime2) ^ (z * kPrime0)) * kPrime2;
  }
  if (size < 8) return mix(size + (load(s, 4) << 3), load(end - 4, 4), factor);
  if (size <= 16) {
    const uint64_t a = load(s) + kPrime2;
    const uint64_t b = load(end - 8);
    return mix(rotr(b, 37) * factor + a, (rotr(a, 25) + b) * factor, factor);
  }
  const uint64_t a = load(s) * (size <= 32 ? kPrime1 : kPrime2);
  const uint64_t b = load(s + 8);
  const uint64_t c = load(end - 8) * factor;
  const uint64_t y = rotr(a + b, 43) + rotr(c, 30) + load(end - 16) * kPrime2;
  const uint64_t z = mix(y, a + rotr(b + kPrime2, 18) + c, factor);
  if (size <= 32) return z;
  const uint64_t e = load(s + 16) * factor;
  const uint64_t f = load(s + 24);
  const uint64_t g = (y + load(end - 32)) * factor;
  const uint64_t h = (z + load(end - 24)) * factor;
  return mix(rotr(e + f, 43) + rotr(g, 30) + h, e + rotr(f + a, 18) + g, factor);
}

// Of a text that is longer than one block.
class Fingerprint {
 public:
  static constexpr size_t kBlock = 64;

  static uint64_t of(std::string_view text) {
    Fingerprint state;
    state.x_ = kSeed * kPrime2 + load(text);
    for (size_t start = 0; start + kBlock < text.size(); start += kBlock)
      state.absorb(&text[start], kPrime1, 1);
    return state.finish(&text[text.size() - kBlock], (text.size() - 1) % kBlock);
  }

 private:
  using Pair = std::pair<uint64_t, uint64_t>;
  static constexpr uint64_t kSeed = 81;

  static Pair hash_half(const char* s, uint64_t a, uint64_t b) {
    a += load(s);
    const uint64_t sum = a + load(s + 8) + load(s + 16);
    return {sum + load(s + 24), rotr(b + a + load(s + 24), 21) + rotr(sum, 44) + a};
  }

  void absorb(const char* s, uint64_t factor, uint64_t weight) {
    x_ = (rotr(x_ + y_ + v_.first + load(s + 8), 37) * factor) ^ (w_.second * weight);
    y_ = rotr(y_ + v_.second + load(s + 48), 42) * factor + v_.first * weight + load(s + 40);
    z_ = rotr(z_ + w_.first, 33) * factor;
    v_ = hash_half(s, v_.second * factor, x_ + w_.first);
    w_ = hash_half(s + 32, z_ + w_.second, y_ + load(s + 16));
    std::swap(z_, x_);
  }

  uint64_t finish(const char* last_block, uint64_t remainder) {
    const uint64_t factor = kPrime1 + ((z_ & 0xff) << 1);
    w_.first += remainder;
    v_.first += w_.first;
    w_.first += v_.first;
    absorb(last_block, factor, 9);
    return mix(mix(v_.first, w_.first, factor) + fold(y_) * kPrime0 + z_,
               mix(v_.second, w_.second, factor) + x_, factor);
  }

  uint64_t x_ = 0;
  uint64_t y_ = kSeed * kPrime1 + 113;
  uint64_t z_ = fold(y_ * kPrime2 + 113) * kPrime2;
  Pair v_;
  Pair w_;
};

}  // namespace

uint64_t murmur_hash(std::string_view text) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995, kSeed = 0xdecafcaffe;
  uint64_t hash = kSeed ^ (text.size() * kFactor);
  for (; text.size() >= 8; text.remove_prefix(8))
    hash = (hash ^ (fold(load(text) * kFactor) * kFactor)) * kFactor;
  if (!text.empty()) hash = (hash ^ load(text)) * kFactor;
  return fold(fold(hash) * kFactor);
}

uint64_t farm_fingerprint(std::string_view text) {
  return text.size() <= Fingerprint::kBlock ? fingerprint_short(text.data(), text.size())
                                            : Fingerprint::of(text);
}

// SipHash-2-4.
uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1) {
  uint64_t a = key0 ^ 0x736f6d6570736575, b = key1 ^ 0x646f72616e646f6d;
  uint64_t c = key0 ^ 0x6c7967656e657261, d = key1 ^ 0x7465646279746573;
  const auto stir = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      a += b;
      c += d;
      b = rotl(b, 13) ^ a;
      d = rotl(d, 16) ^ c;
      a = rotl(a, 32) + d;
      c += b;
      b = rotl(b, 17) ^ c;
      d = rotl(d, 21) ^ a;
      c = rotl(c, 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    d ^= word;
    stir(2);
    a ^= word;
  };
  const uint64_t size = text.size();
  for (; text.size() >= 8; text.remove_prefix(8)) absorb(load(text));
  absorb(size << 56 | load(text));
  c ^= 0xff;
  stir(4);
  return a ^ b ^ c ^ d;
}

}  // namespace tensorrill::core
