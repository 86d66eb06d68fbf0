// Kernels that give the same elements another shape. The ops that report a shape need none.

#include "device/kernel.h"

namespace tensorrill::core {
namespace {

Step prepare_bitcast(PrepareContext& c) {
  if (size_of(c.output_dtype(0)) <= size_of(c.input_dtype(0))) return prepare_view(c);
  // The input may not be aligned for the wider type.
  return [](const StepContext& s) {
    copy_elements(s.input_tensor(0).dtype(), s.input(0), s.output(0), s.input_tensor(0).size());
  };
}

}  // namespace

void add_shape_kernels(KernelTable& table) {
  table.add({"Reshape", "ExpandDims", "Squeeze", "EnsureShape"}, prepare_view);
  table.add("Bitcast", prepare_bitcast);
}

}  // namespace tensorrill::core
