#include "session/run_metadata.h"

#include <map>

#include "formats/graph_def.h"

namespace tensorrill::core {
namespace {

namespace metadata_field {
constexpr int kStepStats = 1, kPartitionGraphs = 3, kDevStats = 1, kDevice = 1, kNodeStats = 2;
}
namespace node_stats_field {
constexpr int kName = 1, kStartMicros = 2, kOpEndMicros = 4, kEndMicros = 5, kLabel = 8, kThread = 10,
              kStartNanos = 13, kOpEndNanos = 15, kEndNanos = 16;
}

MessageWriter serialize(const StepTiming& timing) {
  using namespace node_stats_field;
  MessageWriter stats;
  stats.add_bytes(kName, timing.node).add_bytes(kLabel, timing.label).add_int(kThread, timing.thread);
  stats.add_int(kStartMicros, timing.start_nanos / 1000).add_int(kStartNanos, timing.start_nanos);
  stats.add_int(kOpEndMicros, timing.nanos / 1000).add_int(kOpEndNanos, timing.nanos);
  stats.add_int(kEndMicros, timing.nanos / 1000).add_int(kEndNanos, timing.nanos);
  return stats;
}

NodeDef to_node_def(const PlanGraph& graph, int n, const Device& device) {
  const PlanNode& node = graph.nodes[n];
  NodeDef def{graph.name(n), std::string(node.op->name), {}, to_text(device.name), *node.attrs};
  if (node.role == Role::kConstant && node.variable == nullptr && node.inputs.empty() &&
      node.outputs.size() == 1) {
    def.op = "Const";
    def.attrs = {{"dtype", node.outputs[0].dtype}, {"value", node.outputs[0].value}};
  }
  if (node.is("_Recv")) return def;
  for (const Output input : node.inputs)
    def.inputs.push_back(input_name(graph.name(input.node), input.index));
  for (const int control : node.controls) def.inputs.push_back('^' + graph.name(control));
  return def;
}

// The nodes inside a loop follow its own.
void add_nodes(const PlanGraph& graph, std::span<const Device> devices, std::map<int, GraphDef>& partitions) {
  for (int n = 0; n < graph.size(); ++n) {
    const PlanNode& node = graph.nodes[n];
    partitions[node.device].nodes.push_back(to_node_def(graph, n, devices[node.device]));
    if (!node.loop) continue;
    for (const PlanGraph* part : std::as_const(*node.loop).parts()) add_nodes(*part, devices, partitions);
  }
}

}  // namespace

std::string serialize_step_stats(std::span<const StepTiming> timings, std::span<const Device> devices) {
  using namespace metadata_field;
  std::map<int, MessageWriter> by_device;
  for (const StepTiming& timing : timings)
    by_device[timing.device].add_message(kNodeStats, serialize(timing));
  MessageWriter stats;
  for (auto& [device, message] : by_device) {
    stats.add_message(kDevStats, message.add_bytes(kDevice, to_text(devices[device].name)));
  }
  return MessageWriter().add_message(kStepStats, stats).take();
}

std::string serialize_partition_graphs(const PlanGraph& graph, std::span<const Device> devices) {
  std::map<int, GraphDef> partitions;
  add_nodes(graph, devices, partitions);
  MessageWriter metadata;
  for (const auto& [device, partition] : partitions) {
    metadata.add_bytes(metadata_field::kPartitionGraphs, serialize(partition));
  }
  return metadata.take();
}

}  // namespace tensorrill::core
