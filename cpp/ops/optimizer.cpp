// The optimizers' updates: dense and sparse, on reference and resource variables.

#include "ops/optimizer.h"

#include <algorithm>
#include <deque>

#include "base/text.h"

namespace tensorrill::core {
namespace {

enum Forms : uint8_t { kDense = 0, kSparseToo = 1, kResourceOnly = 2 };

struct Update {
  std::string_view rule;
  std::string_view variables;
  std::string_view operands;  // The sparse forms take `indices` after the gradient.
  uint8_t forms;
  std::string_view option = {};
};

constexpr std::string_view kNesterov = "; use_nesterov: bool = false";
constexpr std::string_view kUpdateSlots = "; update_slots: bool = true";

constexpr Update kUpdates[] = {
    {"GradientDescent", "var", "alpha delta", kDense},
    {"ProximalGradientDescent", "var", "alpha l1 l2 delta", kSparseToo},
    {"Momentum", "var accum", "lr grad momentum", kSparseToo, kNesterov},
    {"KerasMomentum", "var accum", "lr grad momentum", kSparseToo | kResourceOnly, kNesterov},
    {"Adam", "var m v", "beta1_power beta2_power lr beta1 beta2 epsilon grad", kDense, kNesterov},
    {"AdamWithAmsgrad", "var m v vhat", "beta1_power beta2_power lr beta1 beta2 epsilon grad", kResourceOnly},
    {"AdaMax", "var m v", "beta1_power lr beta1 beta2 epsilon grad", kDense},
    {"Adagrad", "var accum", "lr grad", kSparseToo, kUpdateSlots},
    {"AdagradV2", "var accum", "lr epsilon grad", kSparseToo, kUpdateSlots},
    {"ProximalAdagrad", "var accum", "lr l1 l2 grad", kSparseToo},
    {"AdagradDA", "var gradient_accumulator gradient_squared_accumulator", "grad lr l1 l2 global_step",
     kSparseToo},
    {"Adadelta", "var accum accum_update", "lr rho epsilon grad", kSparseToo},
    {"RMSProp", "var ms mom", "lr rho momentum epsilon grad", kSparseToo},
    {"CenteredRMSProp", "var mg ms mom", "lr rho momentum epsilon grad", kSparseToo},
    {"Ftrl", "var accum linear", "grad lr l1 l2 lr_power", kSparseToo},
    {"FtrlV2", "var accum linear", "grad lr l1 l2 l2_shrinkage lr_power", kSparseToo},
    {"AddSign", "var m", "lr alpha sign_decay beta grad", kDense},
    {"PowerSign", "var m", "lr logbase sign_decay beta grad", kDense},
};

bool is_gradient(std::string_view argument) { return argument == "grad" || argument == "delta"; }

// The variables' shapes are checked here while the graph is built, and under their locks when running.
void infer_update(InferContext& c) {
  const UpdateInputs inputs(c.op());
  for (const int scalar : inputs.scalars) {
    if (c.input_shape(scalar).rank() > 0) {
      fail(Code::kInvalidArgument, "{} is not a scalar: {}", c.op().inputs[scalar].name,
           c.input_shape(scalar));
    }
  }
  Shape shape = Shape::unknown();
  for (int i = 0; i < inputs.variables && !c.running(); ++i) {
    if (c.input_dtype(i) != DType::kResource) shape = merge(shape, c.input_shape(i));
    if (const HandleInfo* handle = c.input_handle(i)) shape = merge(shape, handle->shape);
  }
  const Shape& gradient = c.input_shape(inputs.gradient);
  check_update_shapes(shape, gradient, inputs.indices < 0 ? nullptr : &c.input_shape(inputs.indices));
  if (c.num_outputs() > 0) c.set_output(0, inputs.indices < 0 ? merge(shape, gradient) : shape);
}

std::string_view keep(std::string text) {
  static auto* const texts = new std::deque<std::string>;  // Like the table, never destroyed.
  return texts->emplace_back(std::move(text));
}

OpDef define(const Update& update, bool is_sparse, bool is_resource) {
  std::vector<std::string> inputs;
  for (const std::string_view name : split(update.variables, ' ')) {
    inputs.push_back(format("{}: {}", name, is_resource ? "resource" : "ref T"));
  }
  for (const std::string_view name : split(update.operands, ' ')) {
    if (is_sparse && is_gradient(name)) {
      inputs.emplace_back("grad: T, indices: Tindices");
    } else {
      inputs.push_back(format("{}: {}", name, name == "global_step" ? "int64" : "T"));
    }
  }
  const std::string_view resource_name =
      keep(format("Resource{}Apply{}", is_sparse ? "Sparse" : "", update.rule));
  const std::string_view name = resource_name.substr(is_resource ? 0 : std::size("Resource") - 1);
  return {
      .signature = keep(format("{}({}) -> ({})", name, join(inputs, ", "), is_resource ? "" : "out: ref T")),
      .attrs = keep(format("T: number{}; use_locking: bool = false{}", is_sparse ? "; Tindices: index" : "",
                           update.option)),
      .infer = infer_update,
      .flags = kStateful | kWritesVariable,
      .resource_form = is_resource ? "" : resource_name};
}

}  // namespace

UpdateInputs::UpdateInputs(const Op& op)
    : rule(op.name.substr(op.name.find("Apply") + std::size("Apply") - 1)) {
  for (int i = 0; i < std::ssize(op.inputs); ++i) {
    const ArgDef& argument = op.inputs[i];
    if (argument.is_ref || argument.dtype == DType::kResource) {
      ++variables;
    } else if (is_gradient(argument.name)) {
      gradient = i;
    } else if (argument.name == "indices") {
      indices = i;
    } else {
      scalars.push_back(i);
    }
  }
}

void check_update_shapes(const Shape& variable, const Shape& gradient, const Shape* indices) {
  if (indices == nullptr) {
    if (compatible(variable, gradient)) return;
    fail(Code::kInvalidArgument, "var and grad do not have the same shape: {} and {}", variable, gradient);
  }
  if (indices->has_rank() && indices->rank() != 1)
    fail(Code::kInvalidArgument, "indices must be one-dimensional");
  if (variable.rank() == 0) fail(Code::kInvalidArgument, "var must be at least 1 dimensional");
  if (gradient.rank() == 0 || (gradient.has_rank() && !compatible(gradient.slice(0, 1), *indices))) {
    fail(Code::kInvalidArgument, "grad must be the same size as indices in the first dimension: {} and {}",
         gradient, *indices);
  }
  if (variable.has_rank() && gradient.has_rank() && !compatible(variable.slice(1), gradient.slice(1))) {
    fail(Code::kInvalidArgument, "var and grad must match in all but the first dimension: {} and {}",
         variable, gradient);
  }
}

void check_update_scalar(std::string_view rule, std::string_view argument, double value) {
  if (!restricts_scalars(rule)) return;
  const char* wanted = nullptr;
  if (argument == "lr") {
    if (!(value > 0)) wanted = "positive";
  } else if (argument == "lr_power") {
    if (!(value <= 0)) wanted = "non-positive";
  } else if (!(value >= 0)) {
    wanted = "non-negative";
  }
  if (wanted != nullptr) fail(Code::kInvalidArgument, "{} is not a {} scalar: {}", argument, wanted, value);
}

void add_optimizer_ops(OpTable& table) {
  std::vector<OpDef> defs;
  for (const Update& update : kUpdates) {
    for (const bool is_sparse : {false, true}) {
      if (is_sparse && (update.forms & kSparseToo) == 0) continue;
      defs.push_back(define(update, is_sparse, /*is_resource=*/true));
      if ((update.forms & kResourceOnly) == 0)
        defs.push_back(define(update, is_sparse, /*is_resource=*/false));
    }
  }
  table.add(defs);
}

}  // namespace tensorrill::core
