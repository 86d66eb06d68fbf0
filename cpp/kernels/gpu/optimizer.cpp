#include "ops/optimizer.h"

#include "device/variable.h"
#include "kernels/gpu/indices.h"
#include "simd/update_routines.h"

namespace tensorrill::core {
namespace {

// One of a rule's scalars, in the GPU's memory and with the variable's dtype.
class Scalar {
 public:
  Scalar(const PrepareContext& c, ScratchPlan<>& scratch, const UpdateInputs& inputs, int input)
      : gpu_(&gpu_of(c)),
        rule_(inputs.rule),
        name_(c.op().inputs[input].name),
        input_(input),
        dtype_(c.input_dtype(inputs.gradient)) {
    if (is_integer(c.input_dtype(input))) offset_ = scratch.reserve(size_of(dtype_));
    const Tensor* constant = c.constant(input);
    if (constant != nullptr) check_update_scalar(rule_, name_, constant->as_double());
    needs_check_ = constant == nullptr && restricts_scalars(rule_);
  }

  const void* get(const StepContext& s) const {
    const Tensor& given = s.input_tensor(input_);
    if (needs_check_) check_update_scalar(rule_, name_, gpu_->download(given).as_double());
    if (!offset_) return given.data();
    gpu_->upload(given.converted(dtype_).data(), s.scratch() + *offset_, size_of(dtype_));
    return s.scratch() + *offset_;
  }

 private:
  Gpu* gpu_;
  std::string_view rule_;
  std::string_view name_;
  int input_;
  DType dtype_;
  std::optional<size_t> offset_;  // Of an integer, which comes from the host.
  bool needs_check_;
};

Step prepare_update(PrepareContext& c) {
  const UpdateInputs inputs(c.op());
  const DType dtype = c.input_dtype(inputs.gradient);
  const Shape& gradient = c.input_shape(inputs.gradient);
  const bool is_sparse = inputs.indices >= 0;
  std::optional<Launcher> launch;
  if (gradient.size() > 0) {
    const int64_t rows = is_sparse ? gradient[0] : 1;
    launch.emplace(c,
                   gpu::Update{inputs.rule, dtype, static_cast<int>(inputs.scalars.size()), update_option(c),
                               inputs.variables, is_sparse, rows, gradient.size() / rows});
  }
  ScratchPlan<> scratch(c);
  std::vector<Scalar> scalars;
  for (const int input : inputs.scalars) scalars.emplace_back(c, scratch, inputs, input);
  std::optional<UploadedIndices> indices;
  if (is_sparse) indices.emplace(c, scratch, inputs.indices);

  return [=](const StepContext& s) {
    SmallVector<const void*, 16> arrays;
    for (const Scalar& scalar : scalars) arrays.push_back(scalar.get(s));
    arrays.push_back(s.input(inputs.gradient));
    SmallVector<Variable*, simd::kMaxUpdatedVariables> variables;
    for (int i = 0; i < inputs.variables; ++i) variables.push_back(&Variable::from_handle(s.input_tensor(i)));
    Variable::update_together(variables, dtype, [&](std::span<Tensor* const> state) {
      const Shape& shape = state[0]->shape();
      check_update_shapes(shape, gradient, is_sparse ? &s.input_tensor(inputs.indices).shape() : nullptr);
      const auto read = [&](const StepContext& host) {
        const std::span<int64_t> rows = read_indices(host, inputs.indices);
        check_update_rows<int64_t>(rows, shape[0]);
        return rows;
      };
      if (indices) arrays.push_back(indices->upload_routes(s, read));
      for (Tensor* array : state) arrays.push_back(array->data());
      if (launch) (*launch)(arrays);
    });
  };
}

}  // namespace

void add_gpu_optimizer_kernels(KernelTable& table) {
#define TENSORRILL_ENTRY(rule) \
  table.add({"ResourceApply" #rule, "ResourceSparseApply" #rule}, prepare_update);
  TENSORRILL_UPDATE_RULES(TENSORRILL_ENTRY)
#undef TENSORRILL_ENTRY
}

}  // namespace tensorrill::core
