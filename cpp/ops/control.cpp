// Ops that the runtime itself understands: sources, pass-throughs, branches, frames and transfers.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_const(InferContext& c) {
  const auto& value = c.attr<Tensor>("value");
  if (value.dtype() != c.output_dtype(0)) {
    fail(Code::kInvalidArgument, "Type mismatch between value ({}) and dtype ({})", value.dtype(),
         c.output_dtype(0));
  }
  c.set_output_value(0, value);
}

void infer_placeholder(InferContext& c) { c.set_output(0, c.attr<Shape>("shape")); }

void infer_placeholder_with_default(InferContext& c) {
  // The declared shape hides the default's only while feeds are still possible.
  if (c.running()) return c.pass_through(0, 0);
  merge(c.input_shape(0), c.attr<Shape>("shape"));
  infer_placeholder(c);
}

void infer_switch(InferContext& c) {
  c.input_with_rank(1, 0);
  c.pass_through(0, 0);
  c.pass_through(0, 1);
}

void infer_merge(InferContext& c) {
  Shape shape = c.input_shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) shape = most_specific_common(shape, c.input_shape(i));
  c.set_output(0, shape);
  c.set_output(1, {});
  if (const HandleInfo* handle = c.input_handle(0)) c.set_output_handle(0, {.dtype = handle->dtype}, shape);
}

// A loop variable's value and shape may change from one iteration to the next.
void infer_enter(InferContext& c) {
  if (c.attr<bool>("is_constant")) c.pass_through(0, 0);
}

void infer_loop_cond(InferContext& c) { c.set_output(0, c.input_with_rank(0, 0)); }

constexpr std::string_view kEnterAttrs =
    "T: type; frame_name: string; is_constant: bool = false; parallel_iterations: int = 10";
constexpr std::string_view kTransferAttrs =
    "T: type; tensor_name: string; send_device: string; recv_device: string";

constexpr OpDef kOps[] = {
    {.signature = "NoOp() -> ()"},
    {.signature = "ControlTrigger() -> ()"},
    {.signature = "Const() -> (output: dtype)", .attrs = "value: tensor; dtype: type", .infer = infer_const},
    {.signature = "Placeholder() -> (output: dtype)",
     .attrs = "dtype: type; shape: shape = unknown",
     .infer = infer_placeholder},
    {.signature = "PlaceholderV2() -> (output: dtype)",
     .attrs = "dtype: type; shape: shape",
     .infer = infer_placeholder},
    {.signature = "PlaceholderWithDefault(input: dtype) -> (output: dtype)",
     .attrs = "dtype: type; shape: shape",
     .infer = infer_placeholder_with_default},
    {.signature = "Identity(input: T) -> (output: T)", .attrs = "T: type", .infer = infer_identity},
    {.signature = "IdentityN(input: T) -> (output: T)", .attrs = "T: list(type)", .infer = infer_identity},
    {.signature = "RefIdentity(input: ref T) -> (output: ref T)",
     .attrs = "T: type",
     .infer = infer_identity,
     .resource_form = "Identity"},
    {.signature = "GuaranteeConst(input: T) -> (output: T)", .attrs = "T: type", .infer = infer_identity},
    {.signature = "Snapshot(input: T) -> (output: T)", .attrs = "T: type", .infer = infer_identity},
    {.signature = "StopGradient(input: T) -> (output: T)", .attrs = "T: type", .infer = infer_identity},
    {.signature = "PreventGradient(input: T) -> (output: T)",
     .attrs = "T: type; message: string = ''",
     .infer = infer_identity},
    {.signature = "Switch(data: T, pred: bool) -> (output_false: T, output_true: T)",
     .attrs = "T: type",
     .infer = infer_switch},
    {.signature = "RefSwitch(data: ref T, pred: bool) -> (output_false: ref T, output_true: ref T)",
     .attrs = "T: type",
     .infer = infer_switch,
     .resource_form = "Switch"},
    {.signature = "Merge(inputs: N * T) -> (output: T, value_index: int32)",
     .attrs = "T: type; N: int >= 1",
     .infer = infer_merge},
    {.signature = "RefMerge(inputs: ref N * T) -> (output: ref T, value_index: int32)",
     .attrs = "T: type; N: int >= 1",
     .infer = infer_merge,
     .resource_form = "Merge"},
    {.signature = "Enter(data: T) -> (output: T)", .attrs = kEnterAttrs, .infer = infer_enter},
    {.signature = "RefEnter(data: ref T) -> (output: ref T)",
     .attrs = kEnterAttrs,
     .infer = infer_enter,
     .resource_form = "Enter"},
    {.signature = "Exit(data: T) -> (output: T)", .attrs = "T: type", .infer = infer_same_as_input},
    {.signature = "RefExit(data: ref T) -> (output: ref T)",
     .attrs = "T: type",
     .infer = infer_same_as_input},
    {.signature = "RefNextIteration(data: ref T) -> (output: ref T)",
     .attrs = "T: type",
     .infer = infer_same_as_input},
    {.signature = "NextIteration(data: T) -> (output: T)", .attrs = "T: type", .infer = infer_same_as_input},
    {.signature = "LoopCond(input: bool) -> (output: bool)", .infer = infer_loop_cond},
    // A whole frame, within a plan; see passes/plan_graph.h.
    {.signature = "_Loop(inputs: Tin) -> (outputs: Tout)",
     .attrs = "Tin: list(type); Tout: list(type)",
     .flags = kStateful},
    // A feed, within a plan.
    {.signature = "_Arg() -> (output: T)", .attrs = "T: type"},
    // Within a plan, an edge joins each pair. Exported partitions leave that edge out.
    {.signature = "_Send(tensor: T) -> (sent: T)", .attrs = kTransferAttrs, .infer = infer_identity},
    {.signature = "_Recv(sent: T) -> (tensor: T)", .attrs = kTransferAttrs, .infer = infer_identity},
    // A chain of element-wise ops; see device/fusion.h.
    {.signature = "_Fused(inputs: N * float32) -> (output: float32)",
     .attrs = "N: int >= 1",
     .infer = infer_broadcast},
};

}  // namespace

void add_control_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
