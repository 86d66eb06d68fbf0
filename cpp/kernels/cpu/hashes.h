#pragma once

#include <cstdint>
#include <string_view>

// The hashes by which trained models pick a string's bucket, so they must match TensorFlow's bit for bit.
namespace tensorrill::core {

uint64_t murmur_hash(std::string_view text);
uint64_t farm_fingerprint(std::string_view text);
uint64_t sip_hash(std::string_view text, uint64_t key0, uint64_t key1);

}  // namespace tensorrill::core
