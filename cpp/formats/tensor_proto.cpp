#include "formats/tensor_proto.h"

#include <algorithm>
#include <cstring>

namespace tensorrill {
namespace {

namespace shape_field {
constexpr int kDim = 2, kUnknownRank = 3, kDimSize = 1;
}
namespace tensor_field {
constexpr int kDType = 1, kShape = 2, kContent = 4, kStrings = 8;
}

// The repeated field that holds a dtype's values. A complex number takes two entries.
struct ValueList {
  int number;
  WireType type;
  size_t entry_bytes;
};

ValueList value_list(DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return {5, WireType::kFixed32, 4};
    case DType::kFloat64: return {6, WireType::kFixed64, 8};
    case DType::kComplex64: return {9, WireType::kFixed32, 4};
    case DType::kInt64: return {10, WireType::kVarint, 8};
    case DType::kBool: return {11, WireType::kVarint, 1};
    case DType::kComplex128: return {12, WireType::kFixed64, 8};
    case DType::kFloat16:
    case DType::kBFloat16: return {13, WireType::kVarint, 2};
    case DType::kUInt32: return {16, WireType::kVarint, 4};
    case DType::kUInt64: return {17, WireType::kVarint, 8};
    default: return {7, WireType::kVarint, size_of(dtype)};
  }
}

// A short list repeats its last value, an empty one means zeros, and a long one is cut.
void read_strings(std::string_view message, Tensor& tensor) {
  auto* const begin = tensor.data<std::string>();
  auto* const end = begin + tensor.size();
  auto* next = begin;
  for_each_field(message, [&](const Field& field) {
    if (field.number == tensor_field::kStrings && next != end) *next++ = field.bytes;
  });
  if (next != begin) std::fill(next, end, next[-1]);
}

void read_numbers(std::string_view message, Tensor& tensor) {
  const ValueList list = value_list(tensor.dtype());
  std::byte* const data = tensor.data();
  const size_t total = tensor.bytes();
  size_t filled = 0;
  for_each_field(message, [&](const Field& field) {
    if (field.number != list.number) return;
    field.for_each_number(list.type, [&](const Field& entry) {
      if (filled == total) return;
      std::memcpy(data + filled, &entry.bits, list.entry_bytes);
      filled += list.entry_bytes;
    });
  });
  const size_t element = size_of(tensor.dtype());
  filled -= filled % element;
  if (filled == 0) {
    std::memset(data, 0, total);
    return;
  }
  const size_t last = filled - element;
  while (filled < total) {
    const size_t doubling = std::min(filled - last, total - filled);
    std::memcpy(data + filled, data + last, doubling);
    filled += doubling;
  }
}

}  // namespace

Shape parse_shape(std::string_view message) {
  Shape shape;
  bool unknown_rank = false;
  for_each_field(message, [&](const Field& field) {
    if (field.number == shape_field::kUnknownRank) unknown_rank = field.bits != 0;
    if (field.number != shape_field::kDim) return;
    shape.dims().push_back(0);
    for_each_field(field.bytes, [&](const Field& part) {
      if (part.number == shape_field::kDimSize) shape.dims().back() = part.as_int();
    });
  });
  shape.validate();
  return unknown_rank ? Shape::unknown() : shape;
}

MessageWriter serialize(const Shape& shape) {
  MessageWriter message;
  if (!shape.has_rank()) message.add_int(shape_field::kUnknownRank, 1);
  for (const int64_t dim : shape.dims()) {
    message.add_message(shape_field::kDim, MessageWriter().add_int(shape_field::kDimSize, dim));
  }
  return message;
}

Tensor parse_tensor(std::string_view message) {
  DType dtype = DType::kInvalid;
  Shape shape;
  std::string_view content;
  for_each_field(message, [&](const Field& field) {
    if (field.number == tensor_field::kDType) dtype = dtype_from_number(field.as_int());
    if (field.number == tensor_field::kShape) shape = parse_shape(field.bytes);
    if (field.number == tensor_field::kContent) content = field.bytes;
  });
  if (dtype == DType::kInvalid) fail(Code::kInvalidArgument, "A TensorProto has no dtype");
  if (!content.empty() && (!is_plain(dtype) || content.size() % size_of(dtype) != 0 ||
                           static_cast<int64_t>(content.size() / size_of(dtype)) != shape.size())) {
    fail(Code::kInvalidArgument, "A TensorProto of type {} and shape {} cannot have {} bytes of content",
         dtype, shape, content.size());
  }
  // Handles and variants stay empty: a file must not be able to forge a pointer.
  Tensor tensor(dtype, shape);
  if (!content.empty()) {
    std::memcpy(tensor.data(), content.data(), content.size());
  } else if (dtype == DType::kString) {
    read_strings(message, tensor);
  } else if (is_plain(dtype)) {
    read_numbers(message, tensor);
  }
  if (dtype == DType::kBool) convert(DType::kUInt8, tensor.data(), dtype, tensor.data(), tensor.size());
  return tensor;
}

MessageWriter serialize(const Tensor& tensor) {
  MessageWriter message;
  message.add_int(tensor_field::kDType, static_cast<int>(tensor.dtype()));
  message.add_message(tensor_field::kShape, serialize(tensor.shape()));
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) {
    for (const std::string& text : std::span(tensor.data<std::string>(), tensor.size())) {
      message.add_bytes(tensor_field::kStrings, text);
    }
  } else if (tensor.size() == 1 && is_plain(dtype)) {
    // Tools that read graphs expect a lone value in its typed list.
    const ValueList list = value_list(dtype);
    if (list.type != WireType::kVarint) {
      message.add_bytes(list.number, {tensor.data<char>(), tensor.bytes()});
    } else {
      message.add_int(list.number, is_floating(dtype) ? *tensor.data<uint16_t>() : tensor.as_int());
    }
  } else if (is_plain(dtype)) {
    message.add_bytes(tensor_field::kContent, {tensor.data<char>(), tensor.bytes()});
  }
  return message;
}

}  // namespace tensorrill
