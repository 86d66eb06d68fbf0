#pragma once

#include <concepts>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "tensorrill/dtype.h"
#include "tensorrill/error.h"

namespace tensorrill::core {

// The public API turns it into one of its typed errors, and Python into one of `tf.errors`.
class Error : public std::exception {
 public:
  Error(Code code, std::string message, int node = -1)
      : code_(code), message_(std::move(message)), node_(node) {}

  Code code() const { return code_; }
  const std::string& message() const { return message_; }
  // The id of the graph node at fault, or -1.
  int node() const { return node_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Code code_;
  std::string message_;
  int node_;
};

// `format` prints any value for which there is a `to_text`.
inline std::string to_text(std::string_view text) { return std::string(text); }
std::string to_text(double value);
std::string to_text(DType dtype);
template <std::integral T>
std::string to_text(T value) {
  return std::to_string(value);
}

std::string substitute(std::string_view pattern, std::initializer_list<std::string> arguments);

// Replaces each `{}` with the next argument.
template <class... Args>
std::string format(std::string_view pattern, const Args&... arguments) {
  return substitute(pattern, {to_text(arguments)...});
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) text += separator;
    text += to_text(item);
  }
  return text;
}

// Says what is wrong. The caller of a shape rule or kernel adds the node and the user's line.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, std::string_view pattern,
                                                 const Args&... arguments) {
  throw Error(code, core::format(pattern, arguments...));
}

}  // namespace tensorrill::core
