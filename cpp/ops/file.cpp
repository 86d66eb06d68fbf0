// Ops on checkpoints and other files.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// The first input names the file, and the next `lists` have an entry for each of `tensors` tensors.
void check_lists(const InferContext& c, int lists, int tensors) {
  if (!compatible(c.input_shape(0).size(), 1))
    fail(Code::kInvalidArgument, "Input prefix should have a single element, but has shape {}",
         c.input_shape(0));
  for (int i = 1; i <= lists; ++i) merge(c.input_shape(i).size(), tensors);
}

void infer_save(InferContext& c) {
  const int lists = static_cast<int>(c.op().inputs.size()) - 2;
  check_lists(c, lists, c.num_inputs() - 1 - lists);
}

void infer_restore(InferContext& c) { check_lists(c, c.num_inputs() - 1, c.num_outputs()); }

void infer_merge(InferContext& c) {
  c.input_with_rank(0, 1);
  c.input_with_rank(1, 0);
}

void infer_matching(InferContext& c) {
  c.input_with_rank_at_most(0, 1);
  c.set_output(0, {kUnknown});
}

// What is in a file may change, so none of these is folded.
constexpr OpDef on_files(std::string_view signature, std::string_view attrs, void (*infer)(InferContext&)) {
  return {.signature = signature, .attrs = attrs, .infer = infer, .flags = kStateful};
}

constexpr std::string_view kRestoreAttrs = "dt: type; preferred_shard: int = -1";

constexpr OpDef kOps[] = {
    on_files("SaveV2(prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes) -> ()",
             "dtypes: list(type)", infer_save),
    on_files("RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string) -> (tensors: dtypes)",
             "dtypes: list(type)", infer_restore),
    on_files("MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) -> ()",
             "delete_old_dirs: bool = true; allow_missing_files: bool = false", infer_merge),
    on_files("Save(filename: string, tensor_names: string, data: T) -> ()", "T: list(type)", infer_save),
    on_files("SaveSlices(filename: string, tensor_names: string, shapes_and_slices: string, data: T) -> ()",
             "T: list(type)", infer_save),
    on_files("Restore(file_pattern: string, tensor_name: string) -> (tensor: dt)", kRestoreAttrs,
             infer_restore),
    on_files(
        "RestoreSlice(file_pattern: string, tensor_name: string, shape_and_slice: string) -> (tensor: dt)",
        kRestoreAttrs, infer_restore),
    // A restore within a plan. Each tensor must fit its entry of `shapes`. One that has a handle in
    // `variables` is given as a variant, for `_AssignRestored` to put there.
    on_files("_RestoreVariables(prefix: string, tensor_names: string, shape_and_slices: string) -> (tensors: "
             "dtypes)",
             "dtypes: list(type); shapes: list(shape); variables: list(tensor)", infer_restore),
    {.signature = "_AssignRestored(resource: resource, restored: variant) -> ()",
     .flags = kStateful | kWritesVariable},
    {.signature = "ShardedFilename(basename: string, shard: int32, num_shards: int32) -> (filename: string)",
     .infer = infer_all_scalars},
    {.signature = "ShardedFilespec(basename: string, num_shards: int32) -> (filename: string)",
     .infer = infer_all_scalars},
    on_files("ReadFile(filename: string) -> (contents: string)", {}, infer_all_scalars),
    on_files("WriteFile(filename: string, contents: string) -> ()", {}, infer_all_scalars),
    on_files("MatchingFiles(pattern: string) -> (filenames: string)", {}, infer_matching),
};

}  // namespace

void add_file_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
