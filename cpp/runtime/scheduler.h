#pragma once

#include "runtime/frame.h"
#include "runtime/run_control.h"

namespace tensorrill::core {

// Runs every task of the frame's program, each once its in-degree count reaches zero. The calling thread
// works too, and runs a program of one task inline. On the first error, the remaining tasks are dropped.
void run_tasks(Frame& frame, RunControl& control);

}  // namespace tensorrill::core
