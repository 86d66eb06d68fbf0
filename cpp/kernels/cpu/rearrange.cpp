// Kernels that reorder, repeat or pad a tensor's elements.

#include <algorithm>

#include "device/kernel.h"
#include "kernels/cpu/indices.h"
#include "kernels/cpu/moves.h"

namespace tensorrill::core {
namespace {

Step prepare_transpose(PrepareContext& c) {
  return prepare_permuted(c, c.input_shape(0), c.input_value(1).ints());
}

Step prepare_conjugate_transpose(PrepareContext& c) {
  if (!is_complex(c.input_dtype(0))) return prepare_transpose(c);
  const Shape& shape = c.output_shape(0);
  if (shape.size() == 0) return {};
  const Dims strides = c.input_shape(0).strides();
  BoxLayout from;
  for (const int64_t axis : c.input_value(1).ints()) from.strides.push_back(strides[axis]);
  const StridedCopy box(c.input_dtype(0), shape.dims(), from, row_major(shape));
  return dispatch<Complex64, Complex128>(c.input_dtype(0), [&]<class T>() -> Step {
    return [box, count = shape.size()](const StepContext& s) {
      box.copy(s.input(0), s.output(0));
      for (T& value : std::span(s.output<T>(0), count)) value = std::conj(value);
    };
  });
}

Step prepare_invert_permutation(PrepareContext& c) {
  request_index_scratch(c, 0);
  return dispatch<int32_t, int64_t>(c.output_dtype(0), [&]<class T>() -> Step {
    return [count = c.input_shape(0).size()](const StepContext& s) {
      const std::span<int64_t> order = read_indices_below(s, 0, count, "x");
      T* out = s.output<T>(0);
      std::fill_n(out, count, -1);
      for (int64_t i = 0; i < count; ++i) {
        if (out[order[i]] != -1) fail(Code::kInvalidArgument, "{} is duplicated in the input.", order[i]);
        out[order[i]] = static_cast<T>(i);
      }
    };
  });
}

Step prepare_reverse(PrepareContext& c) {
  const Shape& shape = c.input_shape(0);
  const std::vector<int64_t> entries = c.input_value(1).ints();
  const bool is_mask = c.input_dtype(1) == DType::kBool;
  BoxLayout from = row_major(shape);
  for (int i = 0; i < std::ssize(entries); ++i) {
    if (is_mask && entries[i] == 0) continue;
    const int axis = is_mask ? i : normalize_axis(entries[i], shape.rank());
    from.offset += (shape[axis] - 1) * from.strides[axis];
    from.strides[axis] *= -1;
  }
  return prepare_copy(c, shape.dims(), from);
}

Step prepare_reverse_sequence(PrepareContext& c) {
  const Shape& shape = c.input_shape(0);
  if (shape.size() == 0) return {};
  const int batch_axis = normalize_axis(c.attr<int64_t>("batch_dim"), shape.rank());
  const int sequence_axis = normalize_axis(c.attr<int64_t>("seq_dim"), shape.rank());
  // Rows are what lies behind both axes.
  const Shape grid = shape.slice(0, std::max(batch_axis, sequence_axis) + 1);
  const RowGather gather(c.input_dtype(0), shape.size() / grid.size());
  request_index_scratch(c, 1);
  return [=, strides = grid.strides()](const StepContext& s) {
    const std::span<int64_t> lengths = read_indices_below(s, 1, grid[sequence_axis] + 1, "seq_lengths");
    const Cost cost = Cost::per_item(60 + static_cast<double>(gather.row_bytes()) / 8);
    s.parallel_for(grid.size(), cost, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t length = lengths[row / strides[batch_axis] % grid[batch_axis]];
        const int64_t time = row / strides[sequence_axis] % grid[sequence_axis];
        const int64_t source = time < length ? row + (length - 1 - 2 * time) * strides[sequence_axis] : row;
        gather(s.input(0), &source, 1, s.output(0) + row * gather.row_bytes());
      }
    });
  };
}

Step prepare_tile(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const Shape& input = c.input_shape(0);
  const Dims strides = input.strides();
  Dims sizes;
  BoxLayout from;
  for (int axis = 0; axis < input.rank(); ++axis) {
    sizes.push_back(c.output_shape(0)[axis] / input[axis]);
    from.strides.push_back(0);
    sizes.push_back(input[axis]);
    from.strides.push_back(strides[axis]);
  }
  return prepare_copy(c, sizes, from);
}

Step prepare_broadcast_to(PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  return prepare_copy(c, shape.dims(), {broadcast_strides(c.input_shape(0), shape.rank())});
}

Step prepare_pad(PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  const std::vector<int64_t> paddings = c.input_value(1).ints();
  SampleGrid window;
  for (size_t axis = 0; axis < shape.dims().size(); ++axis) {
    window.push_back({-paddings[2 * axis], 1, shape.dims()[axis]});
  }
  Moves moves(c);
  copy_window(moves, window, c.input_shape(0), c.num_inputs() > 2 ? 2 : Moves::kZero, row_major(shape));
  return moves.finish();
}

// Along each axis, the output is a few stretches of the input, one after another.
using Stretches = SmallVector<Sampling, 3>;

Step prepare_stretches(PrepareContext& c, const std::vector<Stretches>& axes) {
  constexpr size_t kMaxBoxes = 1 << 16;
  struct Box {
    Dims sizes;
    BoxLayout from;
    BoxLayout to;
  };
  if (c.output_shape(0).size() == 0) return {};
  std::vector<Box> boxes = {{{}, row_major(c.input_shape(0)), row_major(c.output_shape(0))}};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (boxes.size() > kMaxBoxes)
      fail(Code::kUnimplemented, "{} works on too many axes at once", c.op().name);
    for (Box& box : std::exchange(boxes, {})) {
      for (const Sampling& stretch : axes[axis]) {
        if (stretch.count == 0) continue;
        Box& part = boxes.emplace_back(box);
        part.sizes.push_back(stretch.count);
        part.from.offset += stretch.first * part.from.strides[axis];
        part.from.strides[axis] *= stretch.step;
        box.to.offset += stretch.count * box.to.strides[axis];
      }
    }
  }
  Moves moves(c);
  for (const Box& box : boxes) moves.copy(box.sizes, 0, box.from, 0, box.to);
  return moves.finish();
}

std::vector<Stretches> mirrored_stretches(const PrepareContext& c, const Shape& unpadded) {
  const std::vector<int64_t> paddings = c.input_value(1).ints();
  const int64_t skip = c.attr<std::string>("mode") == "REFLECT" ? 1 : 0;
  std::vector<Stretches> axes;
  for (const int64_t dim : unpadded.dims()) {
    const int64_t before = paddings[2 * axes.size()];
    const int64_t after = paddings[2 * axes.size() + 1];
    axes.push_back({{before - 1 + skip, -1, before}, {0, 1, dim}, {dim - 1 - skip, -1, after}});
  }
  return axes;
}

Step prepare_mirror_pad(PrepareContext& c) {
  return prepare_stretches(c, mirrored_stretches(c, c.input_shape(0)));
}

// Adds each element of a padded block to the element that it mirrors. Returns the end of the block.
template <class T>
const T* fold_stretches(std::span<const Stretches> axes, const int64_t* strides, const T* from, T* to) {
  const int64_t stride = *strides;
  for (const Sampling& stretch : axes.front()) {
    // Along the last padded axis, a stretch that runs forwards is a single run.
    const int64_t joined = axes.size() == 1 && stretch.step == 1 ? stretch.count : 1;
    for (int64_t i = 0; i < stretch.count; i += joined) {
      T* target = to + (stretch.first + i * stretch.step) * stride;
      if (axes.size() > 1) {
        from = fold_stretches(axes.subspan(1), strides + 1, from, target);
      } else {
        for (int64_t k = 0; k < joined * stride; ++k) target[k] += from[k];
        from += joined * stride;
      }
    }
  }
  return from;
}

Step prepare_mirror_pad_grad(PrepareContext& c) {
  const Shape& padded = c.input_shape(0);
  const Shape& shape = c.output_shape(0);
  if (shape == padded) return prepare_view(c);
  if (shape.size() == 0) return {};
  int first = 0;
  int end = shape.rank();
  while (shape[first] == padded[first]) ++first;
  while (shape[end - 1] == padded[end - 1]) --end;
  const int64_t blocks = shape.size(0, first);
  return dispatch<float, double, int32_t, int64_t, Complex64, Complex128>(
      c.output_dtype(0), [&]<class T>() -> Step {
        return [=, axes = mirrored_stretches(c, shape), strides = shape.strides(),
                from_size = padded.size() / blocks, size = shape.size() / blocks](const StepContext& s) {
          s.parallel_for(blocks, Cost::per_item(static_cast<double>(from_size)),
                         [&](int64_t begin, int64_t last) {
                           for (int64_t i = begin; i < last; ++i) {
                             std::fill_n(s.output<T>(0) + i * size, size, T());
                             fold_stretches(std::span(axes).subspan(first, end - first), &strides[first],
                                            s.input<T>(0) + i * from_size, s.output<T>(0) + i * size);
                           }
                         });
        };
      });
}

Step prepare_roll(PrepareContext& c) {
  const Shape& shape = c.input_shape(0);
  const std::vector<int64_t> shifts = c.input_value(1).ints();
  const std::vector<int64_t> shifted_axes = c.input_value(2).ints();
  Dims totals(shape.rank());
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int axis = normalize_axis(shifted_axes[i], shape.rank());
    const int64_t dim = std::max<int64_t>(shape[axis], 1);
    totals[axis] = (totals[axis] + shifts[i] % dim + dim) % dim;
  }
  std::vector<Stretches> axes;
  for (const int64_t total : totals) {
    const int64_t rest = shape.dims()[axes.size()] - total;
    axes.push_back({{rest, 1, total}, {0, 1, rest}});
  }
  return prepare_stretches(c, axes);
}

}  // namespace

void add_rearrange_kernels(KernelTable& table) {
  table.add("Transpose", prepare_transpose);
  table.add("ConjugateTranspose", prepare_conjugate_transpose);
  table.add("InvertPermutation", prepare_invert_permutation);
  table.add({"Reverse", "ReverseV2"}, prepare_reverse);
  table.add("ReverseSequence", prepare_reverse_sequence);
  table.add("Roll", prepare_roll);
  table.add("Tile", prepare_tile);
  table.add("BroadcastTo", prepare_broadcast_to);
  table.add({"Pad", "PadV2"}, prepare_pad);
  table.add("MirrorPad", prepare_mirror_pad);
  table.add("MirrorPadGrad", widening<prepare_mirror_pad_grad>);
}

}  // namespace tensorrill::core
