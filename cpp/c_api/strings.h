#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensorflow/c/tf_tstring.h"

namespace tensorrill::c {

// The memory of a string tensor. It frees the long strings that TF_StringCopy wrote straight into it. Others
// may be bytewise copies of strings that the host will free itself, or no strings at all.
class StringBlock {
 public:
  explicit StringBlock(size_t bytes);
  explicit StringBlock(std::span<const std::string> strings);
  StringBlock(const StringBlock&) = delete;
  StringBlock& operator=(const StringBlock&) = delete;
  ~StringBlock();

  TF_TString* data() { return strings_.data(); }
  // Called with each long string that TF_StringCopy makes, wherever it is.
  static void adopt(const TF_TString* string);

 private:
  std::vector<TF_TString> strings_;
  std::vector<const char*> adopted_;
};

// Reads a tensor's bytes, which are TF_TString or have TensorFlow 1's layout.
std::vector<std::string> read_strings(std::string_view bytes, size_t count);

}  // namespace tensorrill::c
