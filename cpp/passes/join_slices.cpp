#include <algorithm>
#include <optional>
#include <tuple>

#include "ops/slice.h"
#include "passes/passes.h"

namespace tensorrill::core {
namespace {

// A term of a sum that is zero outside [begin, end) along one axis.
struct Band {
  int axis;
  int64_t begin;
  int64_t end;
  int term;
};

int data_input(const PlanNode& node) { return node.is("Pad") ? 0 : 4; }

// Where a Pad or a StridedSliceGrad puts its data.
ResolvedSlice box_of(const PlanGraph& graph, const PlanNode& node) {
  const auto value = [&](int i) -> const Tensor& { return graph.info(node.inputs[i]).value; };
  if (!node.is("Pad"))
    return resolve_strided_slice(node.outputs[0].shape, *node.attrs, &value(1), &value(2), value(3));
  const Shape& shape = graph.info(node.inputs[0]).shape;
  ResolvedSlice box{{}, Dims(shape.rank(), 1), shape.dims(), shape};
  const std::vector<int64_t> paddings = value(1).ints();
  for (size_t i = 0; i < paddings.size(); i += 2) box.starts.push_back(paddings[i]);
  return box;
}

std::optional<Band> as_band(const PlanGraph& graph, const PlanNode& node, int term) {
  if (node.role != Role::kCompute || !node.is_static || !(node.is("Pad") || node.is("StridedSliceGrad")))
    return {};
  const Shape& whole = node.outputs[0].shape;
  const ResolvedSlice box = box_of(graph, node);
  std::optional<Band> band;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (box.counts[axis] == 0 || box.steps[axis] != 1) return {};
    if (box.counts[axis] == whole[axis]) continue;
    if (band) return {};
    band = {axis, box.starts[axis], box.starts[axis] + box.counts[axis], term};
  }
  return band;
}

// Sorts bands into layers, each along one axis and without overlap.
std::vector<std::vector<Band>> into_layers(std::vector<Band> bands) {
  std::ranges::sort(bands, {}, [](const Band& band) { return std::tuple(band.axis, band.begin, band.term); });
  std::vector<std::vector<Band>> layers;
  for (const Band& band : bands) {
    const auto layer = std::ranges::find_if(layers, [&](const std::vector<Band>& members) {
      return members.back().axis == band.axis && members.back().end <= band.begin;
    });
    (layer == layers.end() ? layers.emplace_back() : *layer).push_back(band);
  }
  return layers;
}

// Rewrites one AddN.
class Joiner {
 public:
  Joiner(PlanGraph& graph, const OpTable& ops, int sum)
      : graph_(graph), ops_(ops), sum_(sum), result_(graph.nodes[sum].outputs[0]) {}

  void run(const std::vector<std::vector<Band>>& layers) {
    SmallVector<Output, 2> terms = graph_.nodes[sum_].inputs;
    for (const std::vector<Band>& layer : layers) {
      if (layer.size() < 2) continue;
      terms.push_back(concatenate_layer(layer));
      for (const Band& band : layer) terms[band.term].node = -1;
    }
    PlanNode& sum = graph_.nodes[sum_];
    sum.inputs.clear();
    for (const Output term : terms) {
      if (term.node >= 0) sum.inputs.push_back(term);
    }
    if (sum.inputs.size() == 1) sum.op = &ops_.at("Identity");
  }

 private:
  Output concatenate_layer(const std::vector<Band>& layer) {
    const int axis = layer[0].axis;
    const auto with_length = [&](int64_t length) {
      Shape shape = result_.shape;
      shape[axis] = length;
      return shape;
    };
    SmallVector<Output, 2> parts;
    int64_t next = 0;
    for (const Band& band : layer) {
      if (next < band.begin) parts.push_back(zeros(with_length(band.begin - next)));
      parts.push_back(unpadded(graph_.nodes[sum_].inputs[band.term], with_length(band.end - band.begin)));
      next = band.end;
    }
    if (next < result_.shape[axis]) parts.push_back(zeros(with_length(result_.shape[axis] - next)));
    parts.push_back(constant(Tensor::scalar(axis)));
    return add("ConcatV2", std::move(parts), result_.shape);
  }

  // Turns a term into a view of its data.
  Output unpadded(Output term, const Shape& shape) {
    const Output sizes = sizes_of(shape);
    PlanNode& node = graph_.nodes[term.node];
    const Output data = node.inputs[data_input(node)];
    for (const Output input : node.inputs) {
      if (input != data && graph_.nodes[input.node].is_ordered) node.controls.push_back(input.node);
    }
    node.op = &ops_.at("Reshape");
    node.inputs = {data, sizes};
    node.outputs[0].shape = shape;
    return term;
  }

  Output zeros(const Shape& shape) {
    return add("Fill", {sizes_of(shape), constant(Tensor::zeros(result_.dtype, {}))}, shape);
  }

  Output sizes_of(const Shape& shape) {
    return constant(Tensor::from_ints(DType::kInt64, {shape.rank()}, shape.dims()));
  }

  Output constant(const Tensor& value) { return {graph_.add_constant(sum_, ops_.at("Const"), value), 0}; }

  Output add(std::string_view op, SmallVector<Output, 2> inputs, const Shape& shape) {
    const int n = graph_.add_synthetic(sum_, ops_.at(op), std::move(inputs), result_.dtype);
    PlanNode& node = graph_.nodes[n];
    node.outputs[0].shape = shape;
    node.is_static = true;
    node.is_conditional = graph_.nodes[sum_].is_conditional;
    node.is_ordered = graph_.nodes[sum_].is_ordered;
    return {n, 0};
  }

  PlanGraph& graph_;
  const OpTable& ops_;
  int sum_;
  ValueInfo result_;
};

}  // namespace

void join_slices(PlanGraph& graph, const Environment& environment) {
  const Uses uses(graph);
  const int count = graph.size();
  for (int n = 0; n < count; ++n) {
    const PlanNode& sum = graph.nodes[n];
    if (sum.role != Role::kCompute || !sum.is_static || !sum.is("AddN")) continue;
    std::vector<Band> bands;
    for (int i = 0; i < std::ssize(sum.inputs); ++i) {
      const int term = sum.inputs[i].node;
      if (uses.readers[term] != 1 || uses.is_held[term]) continue;
      if (const std::optional<Band> band = as_band(graph, graph.nodes[term], i)) bands.push_back(*band);
    }
    if (bands.size() > 1) Joiner(graph, environment.ops, n).run(into_layers(std::move(bands)));
  }
  if (graph.size() > count) graph.tidy();
}

}  // namespace tensorrill::core
