#pragma once

#include "graph/op_def.h"

namespace tensorrill {

// Every built-in op.
const OpTable& builtin_ops();

}  // namespace tensorrill
