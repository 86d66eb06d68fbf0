// Kernels on a variable that lives on a GPU.

#include "device/variable.h"
#include "kernels/cpu/kernels.h"
#include "kernels/gpu/indices.h"

namespace tensorrill::core {
namespace {

using Kind = gpu::Scatter::Kind;

template <gpu::MapOp kOp>
Step prepare_update(PrepareContext& c) {
  const gpu::Map::Operand whole = {c.input_dtype(1), c.input_shape(1)};
  const Launcher launch(c, gpu::Map{whole.dtype, whole.shape, {whole, whole}, {{kOp, {0, 1}}}});
  return [launch](const StepContext& s) {
    Variable::from_handle(s.input_tensor(0)).update_by(s.input_tensor(1), [&](Tensor& value) {
      launch({value.data(), s.input(1), value.data()});
    });
  };
}

template <Kind kKind>
Step prepare_scatter(PrepareContext& c) {
  const Shape& updates = c.input_shape(2);
  if (updates.rank() == 0) return prepare_on_host(c);  // How often it repeats depends on the variable.
  const ScatterIndices layout(c);
  const DType dtype = c.input_dtype(2);
  std::optional<Launcher> launch;
  if (const int64_t rows = layout.rows.size(); rows > 0 && updates.size() >= rows) {
    launch.emplace(c, gpu::Scatter{kKind, dtype, rows, updates.size() / rows});
  }
  ScratchPlan<> scratch(c);
  return [=, indices = UploadedIndices(c, scratch, 1)](const StepContext& s) {
    Variable::from_handle(s.input_tensor(0)).update(dtype, [&](Tensor& value) {
      const auto read = [&](const StepContext& host) { return layout.read(host, value.shape()); };
      const void* routes = indices.upload_routes(s, read);
      if (launch) (*launch)({routes, s.input(2), value.data()});
    });
  };
}

}  // namespace

void add_gpu_state_kernels(KernelTable& table) {
  // A variable knows where its elements are.
  for (const char* op : {"ReadVariableOp", "AssignVariableOp"}) table.add(op, cpu_kernels().find(op));
  table.add("AssignAddVariableOp", unless_empty<prepare_update<gpu::MapOp::kAdd>>);
  table.add("AssignSubVariableOp", unless_empty<prepare_update<gpu::MapOp::kSub>>);
  table.add({"ResourceScatterUpdate", "ResourceScatterNdUpdate"}, prepare_scatter<Kind::kAssign>);
  table.add({"ResourceScatterAdd", "ResourceScatterNdAdd"}, prepare_scatter<Kind::kAdd>);
  table.add({"ResourceScatterSub", "ResourceScatterNdSub"}, prepare_scatter<Kind::kSub>);
  table.add("ResourceScatterMul", prepare_scatter<Kind::kMul>);
  table.add("ResourceScatterDiv", prepare_scatter<Kind::kDiv>);
  table.add("ResourceScatterMin", prepare_scatter<Kind::kMin>);
  table.add("ResourceScatterMax", prepare_scatter<Kind::kMax>);
}

}  // namespace tensorrill::core
