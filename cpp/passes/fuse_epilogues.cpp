#include <algorithm>
#include <cmath>

#include "passes/passes.h"
#include "passes/propagate.h"

namespace tensorrill::core {
namespace {

bool is_channels_last(const PlanNode& node) {
  const auto* layout = node.attrs->find<std::string>("data_format");
  return layout == nullptr || *layout == "NHWC";
}

bool is_convolution(const PlanNode& node) { return node.is("Conv2D") || node.is("DepthwiseConv2dNative"); }

bool has_activation(const Epilogue& epilogue) { return epilogue.low == 0 || epilogue.negative_slope; }

// Visits each node as a possible tail of a product that feeds it. If it fits, the product takes the node's
// place, so that whatever else the node read has been computed by then.
class EpilogueFuser {
 public:
  EpilogueFuser(PlanGraph& graph, const Environment& environment)
      : graph_(graph), environment_(environment), uses_(graph), propagator_(graph, environment) {}

  void run() {
    const int count = graph_.size();
    uses_later_outputs_.resize(count);
    for (const PlanNode& node : graph_.nodes) {
      for (const Output input : node.inputs) note_use(input);
    }
    for (const Output fetch : graph_.fetches) note_use(fetch);

    for (int n = 0; n < count; ++n) {
      if (!is_candidate(graph_.nodes[n]) || uses_later_outputs_[n]) continue;
      if (is_convolution(graph_.nodes[n])) absorb_padding(graph_.nodes[n]);
      // Of two products, the later one: the other's result is then already waiting.
      const auto inputs = graph_.nodes[n].inputs;
      const int first = inputs.size() == 2 && inputs[1].node > inputs[0].node ? 1 : 0;
      if (!inputs.empty() && !absorb(n, first) && inputs.size() == 2) absorb(n, 1 - first);
    }
    if (changed_) graph_.tidy();
  }

 private:
  void note_use(Output output) {
    if (output.index > 0) uses_later_outputs_[output.node] = true;
  }

  static bool is_candidate(const PlanNode& node) {
    return node.role == Role::kCompute && node.is_static && !node.outputs.empty() &&
           node.outputs[0].dtype == DType::kFloat32 && node.outputs[0].shape.size() > 0 &&
           is_channels_last(node);
  }

  bool feeds_only(int producer, const PlanNode& consumer) const {
    const PlanNode& node = graph_.nodes[producer];
    return is_candidate(node) && uses_.readers[producer] == 1 && !uses_.is_held[producer] &&
           node.device == consumer.device && node.is_invariant == consumer.is_invariant;
  }

  void absorb_padding(PlanNode& conv) {
    PlanNode& pad = graph_.nodes[conv.inputs[0].node];
    if (!pad.is("Pad") || pad.is_ordered || !pad.controls.empty() || !feeds_only(conv.inputs[0].node, conv))
      return;
    const Tensor& amounts = graph_.info(pad.inputs[1]).value;
    if (!amounts || conv.attrs->get<std::string>("padding") != "VALID") return;
    std::vector<int64_t> paddings = amounts.ints();
    if (paddings[0] + paddings[1] + paddings[6] + paddings[7] != 0 ||
        graph_.info(pad.inputs[0]).shape.size() == 0) {
      return;
    }
    Attrs attrs = *conv.attrs;
    attrs.set("padding", std::string("EXPLICIT"));
    attrs.set("explicit_paddings", std::move(paddings));
    conv.attrs = std::make_shared<const Attrs>(std::move(attrs));
    conv.inputs[0] = pad.inputs[0];
    pad.role = Role::kRemoved;
    changed_ = true;
  }

  bool absorb(int tail, int side) {
    const int source = graph_.nodes[tail].inputs[side].node;
    const PlanNode& product = graph_.nodes[source];
    const bool is_product =
        is_convolution(product) || product.is("MatMul") || product.op->name.starts_with("BatchMatMul");
    if (!is_product || !feeds_only(source, graph_.nodes[tail])) return false;
    shape_ = product.outputs[0].shape;
    if (graph_.nodes[tail].outputs[0].shape != shape_) return false;
    tail_ = tail;
    operands_ = product.inputs;
    epilogue_ = product.fusion ? product.fusion->epilogue : Epilogue();
    if (has_activation(epilogue_) || !extend(side)) return false;

    PlanNode& replaced = graph_.nodes[tail];
    PlanNode fused = std::move(graph_.nodes[source]);
    graph_.nodes[source] = {.role = Role::kRemoved};
    fused.inputs = operands_;
    fused.controls.append(replaced.controls.begin(), replaced.controls.end());
    fused.fusion = std::make_shared<const Fusion>(Fusion{.epilogue = epilogue_, .instructions = {}});
    fused.is_conditional = replaced.is_conditional;
    fused.is_ordered = replaced.is_ordered;
    replaced = std::move(fused);
    changed_ = true;
    return true;
  }

  // Adds the tail's work to the epilogue, if it fits.
  bool extend(int side) {
    const PlanNode tail = graph_.nodes[tail_];  // A copy, since helper nodes move the original.
    if (tail.is("Relu") || tail.is("Relu6")) {
      epilogue_.low = 0;
      if (tail.is("Relu6")) epilogue_.high = 6;
      return true;
    }
    if (tail.is("LeakyRelu")) {
      epilogue_.negative_slope = tail.attrs->get<float>("alpha");
      return true;
    }
    if (epilogue_.residual >= 0) return false;
    if (tail.op->name.starts_with("FusedBatchNorm")) return side == 0 && add_batch_norm(tail);
    if (tail.inputs.size() != 2) return false;
    const Output operand = tail.inputs[1 - side];
    if (tail.is("Add") || tail.is("AddV2") || tail.is("BiasAdd") || tail.is("BiasAddV1")) return add(operand);
    return tail.is("Mul") && multiply(operand);
  }

  bool is_per_channel(Output operand) const {
    const Shape& shape = graph_.info(operand).shape;
    return shape.rank() > 0 && shape.back() == shape_.back() && shape.size() == shape_.back();
  }

  bool add(Output operand) {
    const bool is_whole = graph_.info(operand).shape.size() == shape_.size();
    if (is_per_channel(operand) && epilogue_.bias < 0) {
      set(epilogue_.bias, operand);
    } else if (is_whole) {
      set(epilogue_.residual, operand);
    } else {
      return false;
    }
    return true;
  }

  bool multiply(Output factor) {
    const Tensor value = graph_.info(factor).value;
    // After a bias, only a factor that is known: folding it in then costs the run nothing.
    const bool is_first = epilogue_.scale < 0 && epilogue_.bias < 0;
    if (!is_first && !is_finite(value)) return false;
    if (!is_per_channel(factor)) {
      if (!value || value.size() != 1) return false;
      factor = helper("Mul", {factor, constant(ones())});
    }
    scale_by(factor);
    return true;
  }

  bool add_batch_norm(const PlanNode& norm) {
    const auto parameters = std::span(norm.inputs).subspan(1);
    const auto fits = [&](Output parameter) { return is_per_channel(parameter); };
    if (norm.attrs->get<bool>("is_training") || !std::ranges::all_of(parameters, fits)) return false;
    const Output epsilon = constant(Tensor::scalar(norm.attrs->get<float>("epsilon")));
    const Output scale =
        helper("Mul", {parameters[0], helper("Rsqrt", {helper("Add", {parameters[3], epsilon})})});
    const Output shift = helper("Sub", {parameters[1], helper("Mul", {parameters[2], scale})});
    scale_by(scale);
    set(epilogue_.bias, epilogue_.bias < 0 ? shift : helper("Add", {operands_[epilogue_.bias], shift}));
    return true;
  }

  void scale_by(Output factor) {
    if (epilogue_.bias >= 0) set(epilogue_.bias, helper("Mul", {operands_[epilogue_.bias], factor}));
    set(epilogue_.scale, epilogue_.scale < 0 ? factor : helper("Mul", {operands_[epilogue_.scale], factor}));
  }

  static bool is_finite(const Tensor& value) {
    return value && std::all_of(value.data<float>(), value.data<float>() + value.size(),
                                [](float x) { return std::isfinite(x); });
  }

  Tensor ones() const {
    Tensor tensor(DType::kFloat32, {shape_.back()});
    std::fill_n(tensor.data<float>(), tensor.size(), 1.0F);
    return tensor;
  }

  void set(int& position, Output operand) {
    if (position < 0) {
      position = static_cast<int>(operands_.size());
      operands_.push_back(operand);
    }
    operands_[position] = operand;
  }

  Output constant(const Tensor& value) {
    return {graph_.add_constant(tail_, environment_.ops.at("Const"), value), 0};
  }

  // Arithmetic on per-channel vectors. It folds if they are constants, and otherwise runs with the rest.
  Output helper(std::string_view op, SmallVector<Output, 2> inputs) {
    const int node = graph_.add_synthetic(tail_, environment_.ops.at(op), std::move(inputs), DType::kFloat32);
    propagator_.visit(node);
    return {node, 0};
  }

  PlanGraph& graph_;
  const Environment& environment_;
  const Uses uses_;
  std::vector<bool> uses_later_outputs_;
  Propagator propagator_;
  bool changed_ = false;

  // The fusion being tried.
  int tail_ = -1;
  Shape shape_;
  SmallVector<Output, 2> operands_;
  Epilogue epilogue_;
};

}  // namespace

void fuse_epilogues(PlanGraph& graph, const Environment& environment) {
  EpilogueFuser(graph, environment).run();
}

}  // namespace tensorrill::core
