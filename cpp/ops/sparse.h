#pragma once

#include "base/tensor.h"

namespace tensorrill::core {

// What a reduction along `axes` leaves of the defined shape `whole`. Fails on an axis that is out of range.
Shape sparse_reduced_shape(const Shape& whole, const Tensor& axes, bool keeps_dims);

}  // namespace tensorrill::core
