#include <algorithm>
#include <cstdio>
#include <unordered_map>

#include "base/text.h"
#include "passes/passes.h"

namespace tensorrill {
namespace {

// -1 if no device fits.
int find_device(const DeviceName& wanted, const Environment& environment) {
  const auto devices = environment.devices;
  const auto found = std::ranges::find_if(devices, [&](const Device& d) { return wanted.matches(d.name); });
  if (found != devices.end()) return static_cast<int>(found - devices.begin());
  return environment.allow_soft_placement ? 0 : -1;
}

int resolve(const DeviceRequest& request, const Environment& environment) {
  try {
    const DeviceName wanted = DeviceName::parse(request.device);
    if (const int device = find_device(wanted, environment); device >= 0) return device;
    std::vector<DeviceName> available;
    for (const Device& device : environment.devices) available.push_back(device.name);
    fail(
        Code::kInvalidArgument,
        "Cannot assign a device for operation {}: it was explicitly assigned to {} but available devices are "
        "[ {} ]. With allow_soft_placement=True in the ConfigProto it would run on the first of them.",
        request.node->name, wanted, join(available, ", "));
  } catch (const Error& error) {
    throw blame(error, *request.node);
  }
}

void log_placement(const PlanGraph& graph, std::span<const Device> devices) {
  std::string log;
  for (const PlanNode& node : graph.nodes) {
    if (node.is_synthetic && node.role != Role::kFeed) continue;
    log += format("{}: ({}): {}\n", node.origin->name, node.origin->op->name, devices[node.device].name);
  }
  std::fputs(log.c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

void place(PlanGraph& graph, std::span<const DeviceRequest> requests, const Environment& environment) {
  // A colocation group goes where its leader asked, or else where the first of its members did.
  std::unordered_map<const Node*, const Node*> leaders;
  std::unordered_map<const Node*, const DeviceRequest*> group_requests;
  for (const DeviceRequest& request : requests) {
    leaders[request.node] = request.leader;
    if (!request.device.empty()) group_requests.try_emplace(request.leader, &request);
  }

  TextMap<int> resolved;
  const auto requested_device = [&](const Node* node) {
    const auto leader = leaders.find(node);
    const auto request = group_requests.find(leader == leaders.end() ? node : leader->second);
    if (request == group_requests.end()) return 0;
    const auto [entry, is_new] = resolved.try_emplace(request->second->device);
    if (is_new) entry->second = resolve(*request->second, environment);
    return entry->second;
  };

  for (PlanNode& node : graph.nodes) {
    if (node.role == Role::kFeed) continue;  // Feeds arrive on the host.
    const bool follows_variable =
        !node.inputs.empty() && graph.info(node.inputs[0]).dtype == DType::kResource;
    if (follows_variable) {
      node.device = graph.nodes[node.inputs[0].node].device;
    } else if (!requests.empty()) {
      node.device = requested_device(node.origin);
    }
    if (node.variable != nullptr && !follows_variable)
      node.device = node.variable->pin_to_device(node.device);
  }
  if (environment.log_placement) log_placement(graph, environment.devices);
}

}  // namespace tensorrill
