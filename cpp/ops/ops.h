#pragma once

#include "graph/op_def.h"

namespace tensorrill::core {

// Every built-in op, and those that the host has added.
OpTable& all_ops();

}  // namespace tensorrill::core
