// Kernels that measure, change or hash each string by itself.

#include "base/text.h"

#include <algorithm>

#include "device/kernel.h"
#include "kernels/cpu/hashes.h"

namespace tensorrill::core {
namespace {

template <class Function>
Step for_each_string(PrepareContext& c, const Function& function) {
  c.set_cost({100 * static_cast<double>(c.input_shape(0).size())});
  return [function](const StepContext& s) {
    std::ranges::transform(s.input_span<std::string>(0), s.output<decltype(function(""))>(0), function);
  };
}

// Counts bytes, or the characters of UTF-8.
struct Units {
  explicit Units(const PrepareContext& c) : are_bytes(c.attr<std::string>("unit") == "BYTE") {}

  bool starts_one(char byte) const { return are_bytes || (byte & 0xc0) != 0x80; }
  int64_t count(std::string_view text) const {
    return std::ranges::count_if(text, [&](char byte) { return starts_one(byte); });
  }

  // The bytes in the first `units` of `text`, or in all of it.
  size_t bytes_in(std::string_view text, int64_t units) const {
    size_t bytes = 0;
    while (bytes < text.size() && (!starts_one(text[bytes]) || units-- != 0)) ++bytes;
    return bytes;
  }

  bool are_bytes;
};

Step prepare_length(PrepareContext& c) {
  return for_each_string(
      c, [units = Units(c)](std::string_view text) { return static_cast<int32_t>(units.count(text)); });
}

Step prepare_substr(PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  return [units = Units(c), shape, text_strides = broadcast_strides(c.input_shape(0), shape.rank()),
          span_strides = broadcast_strides(c.input_shape(1), shape.rank())](const StepContext& s) {
    const std::vector<int64_t> positions = s.input_tensor(1).ints();
    const std::vector<int64_t> lengths = s.input_tensor(2).ints();
    for (int64_t i = 0; i < shape.size(); ++i) {
      int64_t text_at = 0, span_at = 0, rest = i;
      for (int axis = shape.rank() - 1; axis >= 0; rest /= shape[axis--]) {
        text_at += rest % shape[axis] * text_strides[axis];
        span_at += rest % shape[axis] * span_strides[axis];
      }
      std::string_view text = s.input<std::string>(0)[text_at];
      const int64_t size = units.count(text);
      const int64_t position = positions[span_at];
      if (position < -size || position > size)
        fail(Code::kInvalidArgument, "pos {} out of range for string b'{}' at index {}", position, text, i);
      text.remove_prefix(units.bytes_in(text, position < 0 ? position + size : position));
      s.output<std::string>(0)[i] = text.substr(0, units.bytes_in(text, lengths[span_at]));
    }
  };
}

template <char kFrom, char kTo>
Step prepare_case(PrepareContext& c) {
  if (!c.attr<std::string>("encoding").empty())
    fail(Code::kUnimplemented, "{} changes only ASCII letters, so its encoding must be ''", c.op().name);
  return for_each_string(c, [](std::string text) {
    for (char& byte : text) {
      if (byte >= kFrom && byte < kFrom + 26) byte = static_cast<char>(byte - kFrom + kTo);
    }
    return text;
  });
}

Step prepare_strip(PrepareContext& c) {
  return for_each_string(c, [](std::string_view text) {
    text = text.substr(0, text.find_last_not_of(kWhitespace) + 1);
    return std::string(text.substr(std::min(text.find_first_not_of(kWhitespace), text.size())));
  });
}

constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

Step prepare_encode_base64(PrepareContext& c) {
  return for_each_string(c, [pads = c.attr<bool>("pad")](std::string_view bytes) {
    std::string text;
    uint32_t bits = 0;
    int count = 0;
    for (const char byte : bytes) {
      bits = bits << 8 | static_cast<uint8_t>(byte);
      for (count += 8; count >= 6; count -= 6) text += kBase64[(bits >> (count - 6)) & 63];
    }
    if (count > 0) text += kBase64[(bits << (6 - count)) & 63];
    while (pads && text.size() % 4 != 0) text += '=';
    return text;
  });
}

Step prepare_decode_base64(PrepareContext& c) {
  std::array<int8_t, 256> digits{};
  for (size_t byte = 0; byte < digits.size(); ++byte)
    digits[byte] = static_cast<int8_t>(kBase64.find(static_cast<char>(byte)));
  return for_each_string(c, [digits](std::string_view text) {
    if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
    if (text.size() % 4 == 1) fail(Code::kInvalidArgument, "Base64 string length cannot be 1 modulo 4.");
    std::string bytes;
    uint32_t bits = 0;
    int count = 0;
    for (const char letter : text) {
      const int8_t digit = digits[static_cast<uint8_t>(letter)];
      if (digit < 0)
        fail(Code::kInvalidArgument,
             "Invalid character found in base64. It must be the web-safe kind, with - and _");
      bits = bits << 6 | digit;
      count += 6;
      if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
    }
    return bytes;
  });
}

template <class Hash>
Step hashing(PrepareContext& c, const Hash& hash) {
  return for_each_string(
      c, [hash, buckets = static_cast<uint64_t>(c.attr<int64_t>("num_buckets"))](std::string_view text) {
        return static_cast<int64_t>(hash(text) % buckets);
      });
}

Step prepare_hash(PrepareContext& c) { return hashing(c, murmur_hash); }
Step prepare_fast_hash(PrepareContext& c) { return hashing(c, farm_fingerprint); }

Step prepare_strong_hash(PrepareContext& c) {
  const auto& key = c.attr<std::vector<int64_t>>("key");
  if (key.size() != 2) fail(Code::kInvalidArgument, "Key must have 2 elements");
  return hashing(c, [key](std::string_view text) { return sip_hash(text, key[0], key[1]); });
}

}  // namespace

void add_text_kernels(KernelTable& table) {
  table.add("StringLength", prepare_length);
  table.add("Substr", prepare_substr);
  table.add("StringLower", prepare_case<'A', 'a'>);
  table.add("StringUpper", prepare_case<'a', 'A'>);
  table.add("StringStrip", prepare_strip);
  table.add("EncodeBase64", prepare_encode_base64);
  table.add("DecodeBase64", prepare_decode_base64);
  table.add("StringToHashBucket", prepare_hash);
  table.add("StringToHashBucketFast", prepare_fast_hash);
  table.add("StringToHashBucketStrong", prepare_strong_hash);
}

}  // namespace tensorrill::core
