#include "base/dtype.h"

#include <array>

namespace tensorrill::core {
namespace {

enum class Kind { kOther, kFloating, kInteger, kComplex, kQuantized, kBool };

struct Traits {
  std::string_view name;
  Kind kind;
};

constexpr std::array<Traits, kDTypeCount> kTraits = {{
    {"invalid", Kind::kOther},      {"float32", Kind::kFloating},  {"float64", Kind::kFloating},
    {"int32", Kind::kInteger},      {"uint8", Kind::kInteger},     {"int16", Kind::kInteger},
    {"int8", Kind::kInteger},       {"string", Kind::kOther},      {"complex64", Kind::kComplex},
    {"int64", Kind::kInteger},      {"bool", Kind::kBool},         {"qint8", Kind::kQuantized},
    {"quint8", Kind::kQuantized},   {"qint32", Kind::kQuantized},  {"bfloat16", Kind::kFloating},
    {"qint16", Kind::kQuantized},   {"quint16", Kind::kQuantized}, {"uint16", Kind::kInteger},
    {"complex128", Kind::kComplex}, {"float16", Kind::kFloating},  {"resource", Kind::kOther},
    {"variant", Kind::kOther},      {"uint32", Kind::kInteger},    {"uint64", Kind::kInteger},
}};

Kind kind_of(DType dtype) { return kTraits[static_cast<int>(dtype)].kind; }

}  // namespace

DType dtype_from_number(int64_t number) {
  const int64_t base = number > kRefOffset ? number - kRefOffset : number;
  if (base < 0 || base >= kDTypeCount) fail(Code::kInvalidArgument, "Unknown DataType number {}", number);
  return static_cast<DType>(base);
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (int i = 1; i < kDTypeCount; ++i) {
    if (kTraits[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::string to_text(DType dtype) { return std::string(kTraits[static_cast<int>(dtype)].name); }

bool is_floating(DType dtype) { return kind_of(dtype) == Kind::kFloating; }
bool is_integer(DType dtype) { return kind_of(dtype) == Kind::kInteger; }
bool is_complex(DType dtype) { return kind_of(dtype) == Kind::kComplex; }
bool is_quantized(DType dtype) { return kind_of(dtype) == Kind::kQuantized; }
bool is_plain(DType dtype) { return kind_of(dtype) != Kind::kOther; }

DType widened(DType dtype) {
  switch (dtype) {
    case DType::kFloat16:
    case DType::kBFloat16: return DType::kFloat32;
    case DType::kInt8:
    case DType::kInt16:
    case DType::kUInt8:
    case DType::kUInt16: return DType::kInt32;
    case DType::kUInt32: return DType::kInt64;
    default: return dtype;
  }
}

}  // namespace tensorrill::core
