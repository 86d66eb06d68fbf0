#include <map>

#include "formats/node_def.h"
#include "passes/passes.h"

namespace tensorrill {
namespace {

class Partitioner {
 public:
  Partitioner(PlanGraph& graph, const Environment& environment) : graph_(graph), environment_(environment) {}

  void run() {
    const int count = graph_.size();
    for (int n = 0; n < count; ++n) {
      // By position, because adding nodes moves this one.
      const int device = graph_.nodes[n].device;
      for (size_t i = 0; i < graph_.nodes[n].inputs.size(); ++i) {
        const Output source = graph_.nodes[n].inputs[i];
        if (graph_.nodes[source.node].device == device) continue;
        const int received = transfer(source, device);
        graph_.nodes[n].inputs[i] = {received, 0};
      }
      for (size_t i = 0; i < graph_.nodes[n].controls.size(); ++i) {
        const int source = graph_.nodes[n].controls[i];
        if (graph_.nodes[source].device == device) continue;
        const int received = transfer({token_after(source), 0}, device);
        graph_.nodes[n].controls[i] = received;
      }
    }
    if (graph_.size() > count) graph_.tidy();
  }

 private:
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
    const Attrs attrs = {
        {"T", dtype},
        {"tensor_name", format("edge_{}_{}", received_.size(), name)},
        {"send_device", to_text(environment_.devices[graph_.nodes[source.node].device].name)},
        {"recv_device", to_text(environment_.devices[device].name)}};
    const int send = graph_.add_synthetic(source.node, environment_.ops.at("_Send"), {source}, dtype, attrs);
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

}  // namespace tensorrill
