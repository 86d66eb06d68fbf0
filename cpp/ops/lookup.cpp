// Hash tables. The forms without V2, whose handle is a pair of strings, are those of TensorFlow 1.1.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_table(InferContext& c) {
  c.set_output(0, c.output_dtype(0) == DType::kString ? Shape{2} : Shape());
}

void infer_find(InferContext& c) {
  if (!compatible(c.input_shape(2).size(), 1))
    fail(Code::kInvalidArgument, "Expected shape [] for default value, got {}", c.input_shape(2));
  c.set_output(0, c.input_shape(1));
}

void infer_insert(InferContext& c) { merge(c.input_shape(1), c.input_shape(2)); }

void infer_text_file(InferContext& c) {
  c.input_with_rank(1, 0);
  if (c.attr<std::string>("delimiter").size() != 1)
    fail(Code::kInvalidArgument, "delimiter should be only 1 char");
}

void infer_export(InferContext& c) {
  c.set_output(0, {kUnknown});
  c.set_output(1, {kUnknown});
}

constexpr OpDef on_table(std::string_view signature, std::string_view attrs,
                         void (*infer)(InferContext&) = nullptr) {
  return {.signature = signature, .attrs = attrs, .infer = infer, .flags = kStateful};
}

constexpr std::string_view kTableAttrs =
    "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false; "
    "key_dtype: index | string; value_dtype: number | bool | string";
constexpr std::string_view kPairs = "Tin: type; Tout: type";
constexpr std::string_view kInitialPairs = "Tkey: type; Tval: type";
constexpr std::string_view kTextFileAttrs =
    "key_index: int >= -2; value_index: int >= -2; vocab_size: int >= -1 = -1; delimiter: string = '\t'; "
    "offset: int = 0";

constexpr OpDef kOps[] = {
    on_table("HashTableV2() -> (table_handle: resource)", kTableAttrs, infer_table),
    on_table("MutableHashTableV2() -> (table_handle: resource)", kTableAttrs, infer_table),
    on_table("InitializeTableV2(table_handle: resource, keys: Tkey, values: Tval) -> ()", kInitialPairs,
             infer_insert),
    on_table("InitializeTableFromTextFileV2(table_handle: resource, filename: string) -> ()", kTextFileAttrs,
             infer_text_file),
    on_table("LookupTableImportV2(table_handle: resource, keys: Tin, values: Tout) -> ()", kPairs,
             infer_insert),
    on_table("LookupTableInsertV2(table_handle: resource, keys: Tin, values: Tout) -> ()", kPairs,
             infer_insert),
    on_table("LookupTableRemoveV2(table_handle: resource, keys: Tin) -> ()", "Tin: type"),
    on_table("LookupTableFindV2(table_handle: resource, keys: Tin, default_value: Tout) -> (values: Tout)",
             kPairs, infer_find),
    on_table("LookupTableSizeV2(table_handle: resource) -> (size: int64)", {}, infer_scalar),
    on_table("LookupTableExportV2(table_handle: resource) -> (keys: Tkeys, values: Tvalues)",
             "Tkeys: type; Tvalues: type", infer_export),
    on_table("HashTable() -> (table_handle: ref string)", kTableAttrs, infer_table),
    on_table("InitializeTable(table_handle: ref string, keys: Tkey, values: Tval) -> ()", kInitialPairs,
             infer_insert),
    on_table("InitializeTableFromTextFile(table_handle: ref string, filename: string) -> ()", kTextFileAttrs,
             infer_text_file),
    on_table("LookupTableFind(table_handle: ref string, keys: Tin, default_value: Tout) -> (values: Tout)",
             kPairs, infer_find),
    on_table("LookupTableSize(table_handle: ref string) -> (size: int64)", {}, infer_scalar),
};

}  // namespace

void add_lookup_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
