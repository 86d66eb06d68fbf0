#include <algorithm>
#include <map>
#include <numeric>

#include "formats/node_def.h"
#include "passes/passes.h"

namespace tensorrill::core {
namespace {

class Partitioner {
 public:
  Partitioner(PlanGraph& graph, const Environment& environment) : graph_(graph), environment_(environment) {}

  // `homes` has the device for each fetch. Without them, any CPU will do.
  void run(std::span<const int> homes = {}) {
    const int count = graph_.size();
    for (int n = 0; n < count; ++n) {
      if (graph_.nodes[n].loop) partition_parts(*graph_.nodes[n].loop, graph_.nodes[n].device);
      // By position, because adding nodes moves this one.
      const int device = graph_.nodes[n].device;
      for (size_t i = 0; i < graph_.nodes[n].inputs.size(); ++i) {
        const Output received = bring(graph_.nodes[n].inputs[i], wanted_on(graph_.nodes[n], i));
        graph_.nodes[n].inputs[i] = received;
      }
      for (size_t i = 0; i < graph_.nodes[n].controls.size(); ++i) {
        const int source = graph_.nodes[n].controls[i];
        if (graph_.nodes[source].device == device) continue;
        const int received = transfer({token_after(source), 0}, device);
        graph_.nodes[n].controls[i] = received;
      }
    }
    for (size_t i = 0; i < graph_.fetches.size(); ++i) {
      Output& fetch = graph_.fetches[i];
      if (!homes.empty() || is_gpu(memory_of(fetch))) fetch = bring(fetch, homes.empty() ? kHost : homes[i]);
    }
    if (graph_.size() > count) send_early(count);
  }

 private:
  static constexpr int kHost = 0;

  bool is_gpu(int device) const { return environment_.devices[device].gpu != nullptr; }

  void partition_parts(Loop& loop, int device) const {
    std::vector<int> homes(loop.body.feeds.size());
    for (int i = 0; i < std::ssize(homes); ++i) homes[i] = loop.value(i).device;
    Partitioner(loop.body, environment_).run(homes);
    homes.erase(homes.begin(), homes.begin() + loop.inputs());
    homes.insert(homes.begin(), device);  // The predicate's.
    Partitioner(loop.condition, environment_).run(homes);
  }

  // The runtime makes the second output of a Merge on the host.
  int memory_of(Output output) const {
    const PlanNode& node = graph_.nodes[output.node];
    return is_gpu(node.device) && node.is("Merge") && output.index == 1 ? kHost : graph_.device_of(output);
  }

  int wanted_on(const PlanNode& node, size_t i) const {
    if (node.loop) return node.loop->value(static_cast<int>(i)).device;
    const int source = memory_of(node.inputs[i]);
    const DType dtype = graph_.info(node.inputs[i]).dtype;
    if (is_gpu(source) && (node.reads_only_shapes() || dtype == DType::kResource)) return source;
    if (!is_gpu(node.device) || !is_host_input(*node.op, static_cast<int>(i), dtype)) return node.device;
    return is_gpu(source) ? kHost : source;
  }

  Output bring(Output source, int device) {
    if (memory_of(source) == device) return source;
    return {transfer(source, device), 0};
  }

  // Each `_Send` follows its source at once, and `tidy` puts each `_Recv` just before its first reader. So a
  // GPU's results are all on their way before the host waits for any.
  void send_early(int count) {
    std::vector<int> order(graph_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int n) {
      return std::pair(n >= count && graph_.nodes[n].is("_Send") ? graph_.nodes[n].inputs[0].node : n, n);
    });
    graph_.reorder(order);
    graph_.tidy();
  }

  // A control edge crosses as an empty tensor that exists once its source has run.
  int token_after(int source) {
    const auto [entry, is_new] = tokens_.try_emplace(source);
    if (is_new) {
      entry->second = graph_.add_constant(source, environment_.ops.at("Const"), Tensor(DType::kFloat32, {0}));
      graph_.nodes[entry->second].controls.push_back(source);
    }
    return entry->second;
  }

  // Each value crosses to each device once.
  int transfer(Output source, int device) {
    const auto [entry, is_new] = received_.try_emplace({source, device});
    if (!is_new) return entry->second;
    const DType dtype = graph_.info(source).dtype;
    const std::string name = input_name(graph_.nodes[source.node].origin->name, source.index);
    const Attrs attrs = {{"T", dtype},
                         {"tensor_name", format("edge_{}_{}", received_.size(), name)},
                         {"send_device", to_text(environment_.devices[graph_.device_of(source)].name)},
                         {"recv_device", to_text(environment_.devices[device].name)}};
    const int send = graph_.add_synthetic(source.node, environment_.ops.at("_Send"), {source}, dtype, attrs);
    graph_.nodes[send].device = memory_of(source);
    entry->second =
        graph_.add_synthetic(source.node, environment_.ops.at("_Recv"), {{send, 0}}, dtype, attrs);
    graph_.nodes[entry->second].device = device;
    return entry->second;
  }

  PlanGraph& graph_;
  const Environment& environment_;
  std::map<int, int> tokens_;
  std::map<std::pair<Output, int>, int> received_;
};

}  // namespace

void partition(PlanGraph& graph, const Environment& environment) {
  if (environment.devices.size() > 1) Partitioner(graph, environment).run();
}

}  // namespace tensorrill::core
