#include "formats/wire.h"

#include "base/error.h"

namespace tensorrill::core {
namespace {

[[noreturn]] void fail_malformed() { fail(Code::kInvalidArgument, "Could not parse a serialized message"); }

Field take_field(std::string_view& input, int number, WireType type) {
  Field field{.number = number, .type = type, .bytes = {}};
  switch (type) {
    case WireType::kVarint: field.bits = take_varint(input); break;
    case WireType::kFixed64: field.bits = take_fixed<uint64_t>(input); break;
    case WireType::kFixed32: field.bits = take_fixed<uint32_t>(input); break;
    case WireType::kBytes: field.bytes = take_bytes(input, take_varint(input)); break;
    default: fail_malformed();
  }
  return field;
}

}  // namespace

std::string_view take_bytes(std::string_view& input, uint64_t count) {
  if (count > input.size()) fail_malformed();
  const std::string_view taken = input.substr(0, count);
  input.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& input) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(input, 1)[0]);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  fail_malformed();
}

void put_varint(std::string& output, uint64_t value) {
  for (; value >= 0x80; value >>= 7) output.push_back(static_cast<char>(value | 0x80));
  output.push_back(static_cast<char>(value));
}

void Field::for_each_number(WireType element_type, FunctionRef<void(const Field&)> visit) const {
  if (type != WireType::kBytes) return visit(*this);
  for (std::string_view rest = bytes; !rest.empty();) visit(take_field(rest, number, element_type));
}

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit) {
  while (!message.empty()) {
    const uint64_t tag = take_varint(message);
    visit(take_field(message, static_cast<int>(tag >> 3), static_cast<WireType>(tag & 7)));
  }
}

Field find_field(std::string_view message, int number) {
  Field found;
  for_each_field(message, [&](const Field& field) {
    if (field.number == number) found = field;
  });
  return found;
}

MessageWriter& MessageWriter::add_int(int number, int64_t value) {
  put_tag(number, WireType::kVarint);
  put_varint(bytes_, value);
  return *this;
}

MessageWriter& MessageWriter::add_float(int number, float value) {
  return add_fixed32(number, std::bit_cast<uint32_t>(value));
}

MessageWriter& MessageWriter::add_double(int number, double value) {
  put_tag(number, WireType::kFixed64);
  put_fixed(bytes_, value);
  return *this;
}

MessageWriter& MessageWriter::add_fixed32(int number, uint32_t value) {
  put_tag(number, WireType::kFixed32);
  put_fixed(bytes_, value);
  return *this;
}

MessageWriter& MessageWriter::add_bytes(int number, std::string_view value) {
  put_tag(number, WireType::kBytes);
  put_varint(bytes_, value.size());
  bytes_.append(value);
  return *this;
}

void MessageWriter::put_tag(int number, WireType type) {
  put_varint(bytes_, number << 3 | static_cast<int>(type));
}

}  // namespace tensorrill::core
