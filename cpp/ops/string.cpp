// Ops that make, parse, join, split, change and hash strings.

#include "graph/infer_context.h"

namespace tensorrill::core {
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

void infer_substr(InferContext& c) {
  merge(c.input_shape(1), c.input_shape(2));
  infer_broadcast(c);
}

void infer_ngrams(InferContext& c) {
  c.input_with_rank(0, 1);
  c.set_output(0, {kUnknown});
  c.set_output(1, c.input_with_rank(1, 1));
}

void infer_patterned(InferContext& c) {
  for (int i = 1; i < c.num_inputs(); ++i) c.input_with_rank(i, 0);
  infer_same_as_input(c);
}

constexpr OpDef on_each(std::string_view signature, std::string_view attrs = {}) {
  return {.signature = signature, .attrs = attrs, .infer = infer_patterned};
}

constexpr OpDef kOps[] = {
    on_each("StringLength(input: string) -> (output: int32)", "unit: 'BYTE' | 'UTF8_CHAR' = 'BYTE'"),
    on_each("StringLower(input: string) -> (output: string)", "encoding: string = ''"),
    on_each("StringUpper(input: string) -> (output: string)", "encoding: string = ''"),
    on_each("StringStrip(input: string) -> (output: string)"),
    on_each("EncodeBase64(input: string) -> (output: string)", "pad: bool = false"),
    on_each("DecodeBase64(input: string) -> (output: string)"),
    on_each("StringToHashBucket(string_tensor: string) -> (output: int64)", "num_buckets: int >= 1"),
    on_each("StringToHashBucketFast(input: string) -> (output: int64)", "num_buckets: int >= 1"),
    on_each("StringToHashBucketStrong(input: string) -> (output: int64)",
            "num_buckets: int >= 1; key: list(int)"),
    // The host adds the kernels of these four.
    on_each("RegexFullMatch(input: string, pattern: string) -> (output: bool)"),
    on_each("StaticRegexFullMatch(input: string) -> (output: bool)", "pattern: string"),
    on_each("RegexReplace(input: string, pattern: string, rewrite: string) -> (output: string)",
            "replace_global: bool = true"),
    on_each("StaticRegexReplace(input: string) -> (output: string)",
            "pattern: string; rewrite: string; replace_global: bool = true"),
    {.signature = "Substr(input: string, pos: T, len: T) -> (output: string)",
     .attrs = "T: index; unit: 'BYTE' | 'UTF8_CHAR' = 'BYTE'",
     .infer = infer_substr},
    {.signature =
         "StringNGrams(data: string, data_splits: Tsplits) -> (ngrams: string, ngrams_splits: Tsplits)",
     .attrs =
         "separator: string; ngram_widths: list(int); left_pad: string; right_pad: string; pad_width: int; "
         "preserve_short_sequences: bool; Tsplits: index = int64",
     .infer = infer_ngrams},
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

}  // namespace tensorrill::core
