#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/function_ref.h"

// Protocol buffers' wire format.
namespace tensorrill::core {

static_assert(std::endian::native == std::endian::little, "Fixed-width fields are copied as they lie");

enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  int number = 0;
  WireType type = WireType::kVarint;
  uint64_t bits = 0;       // For the numeric types.
  std::string_view bytes;  // For strings, messages and packed lists.

  int64_t as_int() const { return static_cast<int64_t>(bits); }
  int as_int32() const { return static_cast<int32_t>(bits); }
  float as_float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
  // Visits the elements of a repeated number, packed or not.
  void for_each_number(WireType element_type, FunctionRef<void(const Field&)> visit) const;
};

// These three take from the front of `input`, and fail if it is too short.
std::string_view take_bytes(std::string_view& input, uint64_t count);
uint64_t take_varint(std::string_view& input);
template <class T>
T take_fixed(std::string_view& input) {
  T value{};
  take_bytes(input, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

void put_varint(std::string& output, uint64_t value);
template <class T>
void put_fixed(std::string& output, T value) {
  output.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Fails if the message is cut short or malformed.
void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit);
// The last field of this number, or an empty one.
Field find_field(std::string_view message, int number);

class MessageWriter {
 public:
  MessageWriter& add_int(int number, int64_t value);
  // As protobuf writes a plain field, whose absence means zero.
  MessageWriter& add_nonzero(int number, int64_t value) {
    return value == 0 ? *this : add_int(number, value);
  }
  MessageWriter& add_float(int number, float value);
  MessageWriter& add_double(int number, double value);
  MessageWriter& add_fixed32(int number, uint32_t value);
  MessageWriter& add_bytes(int number, std::string_view value);
  MessageWriter& add_message(int number, const MessageWriter& message) {
    return add_bytes(number, message.bytes_);
  }
  void merge(const MessageWriter& other) { bytes_ += other.bytes_; }
  std::string take() { return std::move(bytes_); }

 private:
  void put_tag(int number, WireType type);

  std::string bytes_;
};

}  // namespace tensorrill::core
