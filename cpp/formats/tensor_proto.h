#pragma once

#include <string_view>

#include "base/tensor.h"
#include "formats/wire.h"

// `TensorShapeProto` and `TensorProto`.
namespace tensorrill::core {

Shape parse_shape(std::string_view message);
MessageWriter serialize(const Shape& shape);

Tensor parse_tensor(std::string_view message);
// Tools that read graphs expect a lone value in its typed list.
MessageWriter serialize(const Tensor& tensor, bool lists_lone_value = true);

// A `TensorProto` that has only its typed list. Reading fills `tensor` as far as that goes, and says how far.
int64_t parse_value_list(std::string_view message, Tensor& tensor);
MessageWriter serialize_value_list(const Tensor& tensor);

}  // namespace tensorrill::core
