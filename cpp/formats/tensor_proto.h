#pragma once

#include <string_view>

#include "base/tensor.h"
#include "formats/wire.h"

// `TensorShapeProto` and `TensorProto`.
namespace tensorrill {

Shape parse_shape(std::string_view message);
MessageWriter serialize(const Shape& shape);

Tensor parse_tensor(std::string_view message);
MessageWriter serialize(const Tensor& tensor);

}  // namespace tensorrill
