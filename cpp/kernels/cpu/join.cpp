// Kernels that join tensors along an axis, or take one apart.

#include "device/kernel.h"
#include "kernels/cpu/moves.h"

namespace tensorrill::core {
namespace {

// Sees the whole as a matrix whose rows begin at `axis`, and each part as the next band of its columns.
class Bands {
 public:
  Bands(const Shape& whole, int64_t axis) {
    const int first = normalize_axis(axis, whole.rank());
    rows_ = whole.size(0, first);
    next_.strides = {whole.size(first, whole.rank()), 1};
  }

  Dims sizes(const Shape& part) const { return {rows_, rows_ == 0 ? 0 : part.size() / rows_}; }
  BoxLayout take(const Dims& sizes) {
    BoxLayout band = next_;
    next_.offset += sizes[1];
    return band;
  }

 private:
  int64_t rows_;
  BoxLayout next_;
};

Step prepare_joined(PrepareContext& c, int first, int end, int64_t axis) {
  Bands bands(c.output_shape(0), axis);
  Moves moves(c);
  for (int i = first; i < end; ++i) {
    const Dims sizes = bands.sizes(c.input_shape(i));
    moves.copy(sizes, i, row_major(sizes), 0, bands.take(sizes));
  }
  return moves.finish();
}

Step prepare_parts(PrepareContext& c, int input, int64_t axis) {
  Bands bands(c.input_shape(input), axis);
  Moves moves(c);
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Dims sizes = bands.sizes(c.output_shape(i));
    moves.copy(sizes, input, bands.take(sizes), i, row_major(sizes));
  }
  return moves.finish();
}

Step prepare_pack(PrepareContext& c) { return prepare_joined(c, 0, c.num_inputs(), c.attr<int64_t>("axis")); }

Step prepare_concat(PrepareContext& c) {
  return prepare_joined(c, 1, c.num_inputs(), c.input_value(0).as_int());
}

Step prepare_concat_v2(PrepareContext& c) {
  const int count = c.num_inputs() - 1;
  return prepare_joined(c, 0, count, c.input_value(count).as_int());
}

Step prepare_unpack(PrepareContext& c) { return prepare_parts(c, 0, c.attr<int64_t>("axis")); }
Step prepare_split(PrepareContext& c) { return prepare_parts(c, 1, c.input_value(0).as_int()); }
Step prepare_split_v(PrepareContext& c) { return prepare_parts(c, 0, c.input_value(2).as_int()); }

}  // namespace

void add_join_kernels(KernelTable& table) {
  table.add("Pack", prepare_pack);
  table.add("Concat", prepare_concat);
  table.add("ConcatV2", prepare_concat_v2);
  table.add("Unpack", prepare_unpack);
  table.add("Split", prepare_split);
  table.add("SplitV", prepare_split_v);
}

}  // namespace tensorrill::core
