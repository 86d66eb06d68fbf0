#pragma once

#include "graph/attr.h"
#include "tensorrill/graph.h"

// Both copy tensors, so that the host shares none with a graph.
namespace tensorrill {

core::AttrValue to_core(const Attr& attr);
Attr from_core(const core::AttrValue& attr);

}  // namespace tensorrill
