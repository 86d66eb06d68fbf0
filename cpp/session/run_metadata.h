#pragma once

#include <span>
#include <string>

#include "passes/plan_graph.h"
#include "runtime/run_control.h"

// Parts of a serialized `RunMetadata`. Concatenated, they are one.
namespace tensorrill::core {

std::string serialize_step_stats(std::span<const StepTiming> timings, std::span<const Device> devices);
std::string serialize_partition_graphs(const PlanGraph& graph, std::span<const Device> devices);

}  // namespace tensorrill::core
