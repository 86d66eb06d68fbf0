#pragma once

#include "runtime/cluster.h"
#include "runtime/program.h"

namespace tensorrill::core {

// Gives each arena slot and each step's scratch an offset, sharing space where lifetimes cannot overlap,
// and lists for each step the other slots that it releases.
void plan_memory(Program& program, const Clusters& clusters);

}  // namespace tensorrill::core
