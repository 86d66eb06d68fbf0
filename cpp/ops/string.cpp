// Ops that make, parse, join and split strings.

#include "graph/infer_context.h"

namespace tensorrill {
namespace {

void infer_string_join(InferContext& c) {
  bool all_scalars = true;
  Shape shape = Shape::unknown();
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (c.input_shape(i).rank() == 0) continue;
    all_scalars = false;
    shape = merge(shape, c.input_shape(i));
  }
  c.set_output(0, all_scalars ? Shape() : shape);
}

void infer_decode_raw(InferContext& c) { c.set_output(0, concatenate(c.input_shape(0), {kUnknown})); }

void infer_string_split(InferContext& c) {
  c.input_with_rank(0, 1);
  c.input_with_rank(1, 0);
  c.set_output(0, {kUnknown, 2});
  c.set_output(1, {kUnknown});
  c.set_output(2, {2});
}

constexpr OpDef kOps[] = {
    {.signature = "AsString(input: T) -> (output: string)",
     .attrs = "T: number | bool; precision: int = -1; scientific: bool = false; shortest: bool = false; "
              "width: int = -1; fill: string = ''",
     .infer = infer_same_as_input},
    {.signature = "StringToNumber(string_tensor: string) -> (output: out_type)",
     .attrs = "out_type: float32 | float64 | index = float32",
     .infer = infer_same_as_input},
    {.signature = "StringJoin(inputs: N * string) -> (output: string)",
     .attrs = "N: int >= 1; separator: string = ''",
     .infer = infer_string_join},
    {.signature = "DecodeRaw(bytes: string) -> (output: out_type)",
     .attrs = "out_type: number | bool; little_endian: bool = true",
     .infer = infer_decode_raw},
    {.signature =
         "StringSplit(input: string, delimiter: string) -> (indices: int64, values: string, shape: int64)",
     .attrs = "skip_empty: bool = true",
     .infer = infer_string_split},
    {.signature =
         "StringSplitV2(input: string, sep: string) -> (indices: int64, values: string, shape: int64)",
     .attrs = "maxsplit: int = -1",
     .infer = infer_string_split},
};

}  // namespace

void add_string_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
