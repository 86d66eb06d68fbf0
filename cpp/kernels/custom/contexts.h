#pragma once

#include "base/function_ref.h"
#include "device/kernel.h"
#include "tensorrill/op.h"

// The shape rule and the kernel of every op that has a `custom` definition.
namespace tensorrill::core {

void infer_custom(InferContext& c);
Step prepare_custom(PrepareContext& c);

// Whatever `body` throws becomes an Error.
void call_host_code(FunctionRef<void()> body);

tensorrill::Shape to_public(const Shape& shape);
// Fails on a shape that no tensor can have.
Shape from_public(const tensorrill::Shape& shape);

}  // namespace tensorrill::core
