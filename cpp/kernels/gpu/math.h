#pragma once

#include "device/kernel.h"

namespace tensorrill::core {

// The step that applies the node's epilogue to its output, in place.
Step prepare_epilogue(PrepareContext& c);

}  // namespace tensorrill::core
