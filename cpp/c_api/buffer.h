#pragma once

#include <string_view>

#include "tensorflow/c/tf_buffer.h"

namespace tensorrill::c {

// Empty for null.
std::string_view contents_of(const TF_Buffer* buffer);
// Ask before doing work that cannot be taken back. Null passes.
void check_empty(const TF_Buffer* buffer);
void fill(TF_Buffer& buffer, std::string_view bytes);

}  // namespace tensorrill::c
