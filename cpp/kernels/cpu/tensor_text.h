#pragma once

#include <string>

#include "base/tensor.h"

// Tensors as TensorFlow prints them. A negative count shows every element.
namespace tensorrill::core {

// The first `count` elements, as Assert and Print show them: "[1 2][3...]...".
std::string first_elements(const Tensor& tensor, int64_t count);

// `count` entries from either end of each axis, laid out as NumPy does. This is `tf.print`'s form.
std::string edge_elements(const Tensor& tensor, int64_t count);

}  // namespace tensorrill::core
