#include <algorithm>
#include <cstdio>
#include <unordered_map>

#include "base/text.h"
#include "passes/passes.h"

namespace tensorrill {
namespace {

// The devices that a request leaves open.
struct Choice {
  int cpu = 0;
  int gpu = -1;
  bool insists_on_gpu = false;
};

std::optional<Choice> choice_for(const DeviceName& wanted, std::span<const Device> devices) {
  std::optional<int> cpu;
  std::optional<int> gpu;
  for (int index = static_cast<int>(devices.size()) - 1; index >= 0; --index) {
    if (wanted.matches(devices[index].name)) (devices[index].gpu != nullptr ? gpu : cpu) = index;
  }
  if (!cpu && !gpu) return std::nullopt;
  return Choice{cpu.value_or(0), gpu.value_or(-1), !cpu};
}

Choice resolve(const DeviceRequest& request, const Environment& environment) {
  try {
    const DeviceName wanted = DeviceName::parse(request.device);
    std::optional<Choice> choice = choice_for(wanted, environment.devices);
    if (!choice && environment.allow_soft_placement) {
      choice = choice_for({{}, {}, {}, wanted.type, {}}, environment.devices);
      if (!choice) choice = choice_for({}, environment.devices);
    }
    if (choice) return *choice;
    std::vector<DeviceName> available;
    for (const Device& device : environment.devices) available.push_back(device.name);
    const bool lacks_gpu = wanted.type == "GPU" && !environment.why_no_gpu.empty();
    fail(
        Code::kInvalidArgument,
        "Cannot assign a device for operation {}: it was explicitly assigned to {} but available devices are "
        "[ {} ].{} With allow_soft_placement=True in the ConfigProto it would run on one of them.",
        request.node->name, wanted, join(available, ", "),
        lacks_gpu ? format(" There is no GPU because {}.", environment.why_no_gpu) : "");
  } catch (const Error& error) {
    throw blame(error, *request.node);
  }
}

class Placer {
 public:
  Placer(PlanGraph& graph, std::span<const DeviceRequest> requests, const Environment& environment)
      : graph_(graph),
        environment_(environment),
        open_choice_(choice_for({}, environment.devices).value_or(Choice())) {
    // A colocation group goes where its leader asked, or else where the first of its members did.
    for (const DeviceRequest& request : requests) {
      leaders_[request.node] = request.leader;
      if (!request.device.empty()) group_requests_.try_emplace(request.leader, &request);
    }
  }

  void run() {
    for (PlanNode& node : graph_.nodes) {
      if (node.role == Role::kFeed) continue;  // Feeds arrive on the host.
      if (node.is("VarIsInitializedOp")) {
        node.device = requested(node.origin).cpu;
      } else if (takes_handle(node, 0)) {
        follow_variables(node);
      } else if (node.variable != nullptr) {
        place_variable(node);
      } else {
        node.device = choose(node, requested(node.origin));
      }
    }
  }

 private:
  Gpu* gpu_of(Output output) const { return environment_.devices[graph_.nodes[output.node].device].gpu; }

  bool takes_handle(const PlanNode& node, size_t i) const {
    return i < node.inputs.size() && graph_.info(node.inputs[i]).dtype == DType::kResource;
  }

  Choice requested(const Node* node) {
    if (group_requests_.empty()) return open_choice_;
    const auto leader = leaders_.find(node);
    const auto request = group_requests_.find(leader == leaders_.end() ? node : leader->second);
    if (request == group_requests_.end()) return open_choice_;
    const auto [entry, is_new] = resolved_.try_emplace(request->second->device);
    if (is_new) entry->second = resolve(*request->second, environment_);
    return entry->second;
  }

  void place_variable(PlanNode& node) {
    const Choice choice = requested(node.origin);
    const DType dtype = node.variable->dtype();
    const bool suits_gpu = choice.gpu >= 0 && (dtype == DType::kFloat32 || dtype == DType::kFloat64);
    node.device = node.variable->pin_to_device(suits_gpu ? choice.gpu : choice.cpu);
    node.variable->live_on(environment_.devices[node.device].gpu);
  }

  void follow_variables(PlanNode& node) {
    node.device = graph_.nodes[node.inputs[0].node].device;
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (!takes_handle(node, i) || gpu_of(node.inputs[i]) == gpu_of(node.inputs[0])) continue;
      throw blame(
          Error(Code::kInvalidArgument,
                format("Cannot assign a device for operation {}: its variables are on different devices",
                       node.origin->name)),
          *node.origin);
    }
  }

  // The GPU comes first, if it has a kernel. Work that is less than a copy stays with its input.
  int choose(const PlanNode& node, const Choice& choice) const {
    if (choice.gpu < 0 || node.outputs.empty()) return choice.cpu;
    const auto inputs = graph_.input_infos(node);
    const DType output = node.outputs[0].dtype;
    const Kernel* kernel = environment_.devices[choice.gpu].kernels->accepting(
        NodeContext(*node.op, *node.attrs, inputs), output);
    if (kernel == nullptr) return choice.cpu;
    const bool has_floats =
        is_floating(output) || std::ranges::any_of(inputs, is_floating, &ValueInfo::dtype);
    if (has_floats && (choice.insists_on_gpu || !kernel->follows_input)) return choice.gpu;
    const auto on_gpu = [&](Output input) { return gpu_of(input) != nullptr; };
    const size_t deciding = kernel->follows_input && !node.is("Merge") ? 1 : node.inputs.size();
    const auto* found = std::find_if(node.inputs.begin(), node.inputs.begin() + deciding, on_gpu);
    if (found == node.inputs.begin() + deciding) return choice.cpu;
    return choice.insists_on_gpu ? choice.gpu : graph_.nodes[found->node].device;
  }

  PlanGraph& graph_;
  const Environment& environment_;
  const Choice open_choice_;
  std::unordered_map<const Node*, const Node*> leaders_;
  std::unordered_map<const Node*, const DeviceRequest*> group_requests_;
  TextMap<Choice> resolved_;
};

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
  Placer(graph, requests, environment).run();
  if (environment.log_placement) log_placement(graph, environment.devices);
}

}  // namespace tensorrill
