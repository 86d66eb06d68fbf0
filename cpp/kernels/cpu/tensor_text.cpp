#include "kernels/cpu/tensor_text.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace tensorrill::core {
namespace {

// With the usual number of digits if those give the value back, and else with all that it may need.
template <class T>
std::string number_text(double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*g", std::numeric_limits<T>::digits10, value);
  if (static_cast<T>(std::strtod(text.data(), nullptr)) != value)
    std::snprintf(text.data(), text.size(), "%.*g", std::numeric_limits<T>::max_digits10, value);
  return text.data();
}

std::string escaped(const std::string& bytes) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string text;
  for (const char c : bytes) {
    const auto code = static_cast<unsigned char>(c);
    if (const size_t special = kSpecial.find(c); special != std::string_view::npos) {
      text += {'\\', kLetters[special]};
    } else if (code < ' ' || code > '~') {
      text += format("\\{}{}{}", code >> 6, (code >> 3) & 7, code & 7);
    } else {
      text += c;
    }
  }
  return text;
}

std::string element_text(const Tensor& tensor, int64_t index, bool quotes) {
  const DType dtype = tensor.dtype();
  const Tensor item = tensor.view({}, index * size_of(dtype));
  if (dtype == DType::kString) return format(quotes ? "\"{}\"" : "{}", escaped(*item.data<std::string>()));
  if (dtype == DType::kFloat64) return number_text<double>(item.as_double());
  if (is_floating(dtype)) return number_text<float>(item.as_double());
  if (dtype == DType::kUInt64) return to_text(*item.data<uint64_t>());
  if (!is_complex(dtype)) return is_plain(dtype) ? to_text(item.as_int()) : "?";
  const Tensor parts = item.view(dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64, {2});
  return format("({},{})", element_text(parts, 0, false), element_text(parts, 1, false));
}

void append_first(const Tensor& tensor, int axis, int64_t limit, int64_t& next, std::string& text) {
  const bool is_last = axis == tensor.shape().rank() - 1;
  for (int64_t i = 0; i < tensor.shape()[axis]; ++i) {
    if (next == limit) {
      if (is_last && axis > 0) text += "...";
      return;
    }
    if (is_last) {
      text += (i > 0 ? " " : "") + element_text(tensor, next++, /*quotes=*/false);
    } else {
      text += '[';
      append_first(tensor, axis + 1, limit, next, text);
      text += ']';
    }
  }
}

void append_edges(const Tensor& tensor, int axis, int64_t start, int64_t count, std::string& text) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) {
    text += element_text(tensor, start, /*quotes=*/true);
    return;
  }
  const int inner_axes = shape.rank() - axis - 1;
  const std::string gap = inner_axes == 0 ? " " : std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < shape[axis]; ++i) {
    if (i > 0) text += gap;
    if (i == count && shape[axis] > 2 * count) {
      text += "...";
      i = shape[axis] - count - 1;
    } else {
      append_edges(tensor, axis + 1, start + i * shape.size(axis + 1, shape.rank()), count, text);
    }
  }
  text += ']';
}

}  // namespace

std::string first_elements(const Tensor& tensor, int64_t count) {
  const int64_t limit = count < 0 ? tensor.size() : std::min(count, tensor.size());
  std::string text;
  int64_t next = 0;
  append_first(tensor.shape().rank() == 0 ? tensor.view({1}) : tensor, 0, limit, next, text);
  return limit < tensor.size() ? text + "..." : text;
}

std::string edge_elements(const Tensor& tensor, int64_t count) {
  if (tensor.size() == 0) return "[]";
  std::string text;
  append_edges(tensor, 0, 0, count, text);
  return text;
}

}  // namespace tensorrill::core
