#include "kernels/geometry.h"
#include "kernels/gpu/launcher.h"
#include "kernels/gpu/math.h"

namespace tensorrill::core {
namespace {

// An operand with one matrix, or one for each product. If it broadcasts otherwise, that is a copy.
class Factor {
 public:
  Factor(const PrepareContext& c, ScratchPlan<>& scratch, int input, const Stack& stack, const Shape& batch)
      : input_(input) {
    if (stack.count == 1 || stack.count == batch.size()) return;
    const Shape whole = concatenate(batch, {stack.matrix_size});
    const Dims strides = broadcast_strides(concatenate(stack.batch, {stack.matrix_size}), whole.rank());
    broadcast_.emplace(c, gpu::Copy{c.input_dtype(input), whole.dims(), strides, whole.strides()});
    offset_ = scratch.reserve(whole.size() * size_of(c.input_dtype(input)));
  }

  const void* get(const StepContext& s) const {
    if (!broadcast_) return s.input(input_);
    (*broadcast_)({s.input(input_), s.scratch() + offset_});
    return s.scratch() + offset_;
  }

 private:
  int input_;
  std::optional<Launcher> broadcast_;
  size_t offset_ = 0;
};

Step prepare_matmul(PrepareContext& c) {
  const Products p(c);
  // With one matrix on the right, the stack on the left is one tall matrix.
  const int64_t count = p.right.count == 1 && !p.left.transposed ? 1 : p.batch.size();
  const Launcher launch(c, gpu::MatMul{.dtype = c.output_dtype(0),
                                       .rows = p.batch.size() / count * p.rows,
                                       .columns = p.columns,
                                       .depth = p.depth,
                                       .left = {p.left.transposed, p.left.count == 1},
                                       .right = {p.right.transposed, p.right.count == 1},
                                       .count = count});
  ScratchPlan<> scratch(c);
  const Factor left(c, scratch, 0, p.left, p.batch);
  const Factor right(c, scratch, 1, p.right, p.batch);
  return in_turn([=](const StepContext& s) { launch({left.get(s), right.get(s), s.output(0)}); },
                 prepare_epilogue(c));
}

}  // namespace

void add_gpu_matmul_kernels(KernelTable& table) {
  table.add({"MatMul", "BatchMatMul", "BatchMatMulV2"}, unless_empty<prepare_matmul>);
}

}  // namespace tensorrill::core
