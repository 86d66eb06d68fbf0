#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_softmax(InferContext& c) { c.set_output(0, c.input_with_rank_at_least(0, 1)); }

void infer_cross_entropy(InferContext& c) {
  const Shape logits = c.input_with_rank_at_most(0, 2);
  const Shape labels = c.input_with_rank_at_most(1, 2);
  const std::optional<Shape> both = broadcast(logits, labels);
  if (!both && !c.running() && logits.rank() == labels.rank()) {
    for (int axis = logits.rank() - 1; axis >= 0; --axis) merge(logits[axis], labels[axis]);
  }
  if (!both) {
    fail(Code::kInvalidArgument, "logits and labels must be broadcastable: logits_size={} labels_size={}",
         logits, labels);
  }
  const Shape shape = both->has_rank() ? *both : Shape::unknown_dims(2);
  if (shape.rank() != 2) fail(Code::kInvalidArgument, "logits and labels must be 2-dimensional");
  c.set_output(0, {shape[0]});
  c.set_output(1, shape);
}

void infer_sparse_cross_entropy(InferContext& c) {
  const Shape logits = c.input_with_rank(0, 2);
  const Shape labels = c.input_with_rank(1, 1);
  if (c.running() && logits[0] != labels[0]) {
    fail(Code::kInvalidArgument,
         "logits and labels must have the same first dimension, got logits shape {} and labels shape {}",
         logits, labels);
  }
  if (c.running() && logits[1] == 0) {
    fail(Code::kInvalidArgument, "Must have at least one class, but got logits shape {}", logits);
  }
  const int64_t rows = merge(logits[0], labels[0]);
  c.set_output(0, {rows});
  c.set_output(1, {rows, logits[1]});
}

constexpr OpDef kOps[] = {
    {.signature = "Softmax(logits: T) -> (softmax: T)", .attrs = "T: floating", .infer = infer_softmax},
    {.signature = "LogSoftmax(logits: T) -> (logsoftmax: T)", .attrs = "T: floating", .infer = infer_softmax},
    {.signature = "SoftmaxCrossEntropyWithLogits(features: T, labels: T) -> (loss: T, backprop: T)",
     .attrs = "T: floating",
     .infer = infer_cross_entropy},
    {.signature =
         "SparseSoftmaxCrossEntropyWithLogits(features: T, labels: Tlabels) -> (loss: T, backprop: T)",
     .attrs = "T: floating; Tlabels: index = int64",
     .infer = infer_sparse_cross_entropy},
    {.signature = "L2Loss(t: T) -> (output: T)", .attrs = "T: floating", .infer = infer_scalar},
};

}  // namespace

void add_softmax_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
