#include <algorithm>

#include "device/kernel.h"

namespace tensorrill::core {
namespace {

// How the items of one level are shared out among those of the level above.
struct Partition {
  int64_t rows = 0;
  std::vector<int64_t> row_of_item = {};

  static Partition of_splits(const std::vector<int64_t>& splits, int64_t items) {
    if (splits.empty() || splits[0] != 0 || !std::ranges::is_sorted(splits) || splits.back() != items)
      fail(Code::kInvalidArgument, "Row splits must rise from 0 to {}", items);
    Partition partition{std::ssize(splits) - 1};
    for (int64_t row = 0; row < partition.rows; ++row) partition.row_of_item.resize(splits[row + 1], row);
    return partition;
  }

  static Partition of_row_ids(std::vector<int64_t> ids, int64_t rows, int64_t items) {
    if (rows < 0 || std::ssize(ids) != items || !std::ranges::is_sorted(ids) ||
        (items > 0 && (ids[0] < 0 || ids.back() >= rows)))
      fail(Code::kInvalidArgument, "Row ids must be {} sorted numbers below {}", items, rows);
    return {rows, std::move(ids)};
  }

  std::vector<int64_t> columns() const {
    std::vector<int64_t> columns(row_of_item.size());
    for (size_t i = 1; i < columns.size(); ++i)
      columns[i] = row_of_item[i] == row_of_item[i - 1] ? columns[i - 1] + 1 : 0;
    return columns;
  }
};

// The outermost first.
std::vector<Partition> partitions_of(const StepContext& s, const std::vector<std::string>& kinds) {
  std::vector<Partition> partitions;
  int64_t items = s.input_tensor(1).shape()[0];
  for (int i = static_cast<int>(kinds.size()) - 1; i >= 0 && kinds[i] != "FIRST_DIM_SIZE"; --i) {
    std::vector<int64_t> numbers = s.input_tensor(3 + i).ints();
    if (kinds[i] == "ROW_SPLITS") {
      partitions.push_back(Partition::of_splits(numbers, items));
    } else if (kinds[i] == "VALUE_ROWIDS" && i > 0) {
      const Tensor& above = s.input_tensor(2 + i);
      const int64_t rows = kinds[i - 1] == "VALUE_ROWIDS"     ? above.size()
                           : kinds[i - 1] == "FIRST_DIM_SIZE" ? above.as_int()
                           : above.size() > 0                 ? above.ints().back()
                                                              : 0;
      partitions.push_back(Partition::of_row_ids(std::move(numbers), rows, items));
    } else {
      fail(Code::kUnimplemented, "The row partition type {} is not supported in this place", kinds[i]);
    }
    items = partitions.back().rows;
  }
  if (partitions.empty()) fail(Code::kInvalidArgument, "No row partition is given");
  std::ranges::reverse(partitions);
  return partitions;
}

// What the first input asks for, and otherwise what holds everything.
Shape padded_shape(const StepContext& s, const std::vector<Partition>& partitions) {
  Shape shape = {partitions[0].rows};
  for (const Partition& partition : partitions) {
    const std::vector<int64_t> columns = partition.columns();
    shape.dims().push_back(columns.empty() ? 0 : std::ranges::max(columns) + 1);
  }
  const int ragged_rank = shape.rank();
  shape = concatenate(shape, s.input_tensor(1).shape().slice(1));
  if (s.input_tensor(0).shape().rank() == 0) return shape;
  const std::vector<int64_t> asked = s.input_tensor(0).ints();
  merge(std::ssize(asked), shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (asked[axis] >= 0) shape[axis] = axis < ragged_rank ? asked[axis] : merge(asked[axis], shape[axis]);
  }
  return shape;
}

Step prepare_padding(PrepareContext& c) {
  const auto& kinds = c.attr<std::vector<std::string>>("row_partition_types");
  if (std::ssize(kinds) != c.num_inputs() - 3 || c.input_shape(1).rank() == 0)
    fail(Code::kInvalidArgument, "Each row partition needs a type, and the values need an axis");
  if (c.input_shape(2).size() != 1) fail(Code::kUnimplemented, "default_value must be a single element");
  return
      [kinds, dtype = c.input_dtype(1), item_size = c.input_shape(1).slice(1).size()](const StepContext& s) {
        const std::vector<Partition> partitions = partitions_of(s, kinds);
        const Shape shape = padded_shape(s, partitions);
        std::byte* out = s.allocate_output(0, shape);
        for (int64_t i = 0; i < shape.size(); ++i)
          copy_elements(dtype, s.input(2), out + i * size_of(dtype), 1);
        std::vector<int64_t> places;  // Of each item of a level, or -1 if it is cut off.
        for (int level = 0; level < std::ssize(partitions); ++level) {
          std::vector<int64_t> inner = partitions[level].columns();
          for (size_t i = 0; i < inner.size(); ++i) {
            const int64_t row = partitions[level].row_of_item[i];
            const int64_t place = level > 0 ? places.at(row) : row < shape[0] ? row : -1;
            inner[i] = place < 0 || inner[i] >= shape[level + 1] ? -1 : place * shape[level + 1] + inner[i];
          }
          places = std::move(inner);
        }
        const size_t item_bytes = item_size * size_of(dtype);
        for (size_t i = 0; i < places.size(); ++i) {
          if (places[i] >= 0)
            copy_elements(dtype, s.input(1) + i * item_bytes, out + places[i] * item_bytes, item_size);
        }
      };
}

}  // namespace

void add_ragged_kernels(KernelTable& table) { table.add("RaggedTensorToTensor", prepare_padding); }

}  // namespace tensorrill::core
