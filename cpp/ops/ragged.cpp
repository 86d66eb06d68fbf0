// The op with which TensorFlow 2's text layers pad rows of different lengths.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

constexpr OpDef kOps[] = {
    {.signature = "RaggedTensorToTensor(shape: Tshape, values: T, default_value: T, row_partition_tensors: "
                  "num_row_partition_tensors * Tindex) -> (result: T)",
     .attrs = "T: type; Tindex: index; Tshape: index; num_row_partition_tensors: int >= 1; "
              "row_partition_types: list(string)"},
};

}  // namespace

void add_ragged_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
