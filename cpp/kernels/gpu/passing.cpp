// Ops that pass elements on or move them. The CPU's kernels serve, since they touch none but through `Moves`.

#include "kernels/cpu/kernels.h"
#include "kernels/gpu/launcher.h"

namespace tensorrill::core {

void add_gpu_passing_kernels(KernelTable& table) {
  for (const char* op : {"Identity", "Snapshot", "GuaranteeConst", "StopGradient", "PreventGradient",
                         "Switch", "PlaceholderWithDefault", "Reshape", "ExpandDims", "Squeeze",
                         "EnsureShape", "Slice", "StridedSlice"}) {
    table.add(op, {.prepare = cpu_kernels().find(op), .follows_input = true});
  }
  table.add("IdentityN", {.prepare = prepare_view, .accepts = has_only_gpu_dtypes, .follows_input = true});
  // The runtime itself serves these two.
  table.add("Merge", {.prepare = prepare_view, .follows_input = true});
  table.add("Const", prepare_view);

  // clang-format off
  for (const char* op : {
           "Pack", "Concat", "ConcatV2", "Unpack", "Split", "SplitV", "StridedSliceGrad",
           "Fill", "ZerosLike", "OnesLike", "Tile", "BroadcastTo", "Pad", "PadV2", "MirrorPad",
           "Transpose", "ConjugateTranspose", "ReverseV2", "Roll", "DiagPart", "MatrixDiagPart",
           "DepthToSpace", "SpaceToDepth", "SpaceToBatch", "SpaceToBatchND", "BatchToSpace", "BatchToSpaceND",
           "ExtractImagePatches"}) {
    table.add(op, cpu_kernels().find(op));
  }
  // clang-format on
}

}  // namespace tensorrill::core
