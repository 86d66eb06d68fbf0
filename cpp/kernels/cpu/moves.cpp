#include "kernels/cpu/moves.h"

#include <algorithm>

#include "kernels/gpu/launcher.h"

namespace tensorrill::core {
namespace {

constexpr double kCyclesPerByte = 0.125;
constexpr double kCyclesPerString = 30;
constexpr double kCyclesPerPart = 4096;

// How many positions of a sampling lie below `limit`.
int64_t count_below(const Sampling& sampling, int64_t limit) {
  if (sampling.first >= limit) return 0;
  return std::min(sampling.count, (limit - sampling.first - 1) / sampling.step + 1);
}

}  // namespace

void Moves::copy(const Dims& sizes, int input, const BoxLayout& from, int output, const BoxLayout& to) {
  if (sizes.contains(0)) return;
  const DType dtype = context_.output_dtype(output);
  const int64_t count = Shape(sizes).size();
  StridedCopy box(dtype, sizes, from, to);
  const bool on_gpu = context_.device().gpu != nullptr;
  const size_t start = from.offset * size_of(dtype);
  const bool may_view = input >= 0 && (!on_gpu || start % kAlignment == 0);
  if (may_view && box.is_contiguous() && count == context_.output_shape(output).size()) {
    return context_.view_input(input, output, start);
  }
  if (on_gpu) {
    gpu::Copy copy = {dtype, sizes, from.strides, to.strides, from.offset, to.offset};
    if (input < 0) copy.constant = input == kOne ? 1 : 0;
    return gpu_moves_.push_back({std::move(copy), input, output});
  }
  Tensor scalar;
  if (input == kZero) scalar = Tensor::zeros(dtype, {});
  if (input == kOne) scalar = Tensor::scalar(true).converted(dtype);
  moves_.push_back({std::move(box), input, output, std::move(scalar)});
  const double per_element =
      dtype == DType::kString ? kCyclesPerString : kCyclesPerByte * static_cast<double>(size_of(dtype));
  cycles_ += static_cast<double>(count) * std::max(per_element, 0.5);
}

Step Moves::finish_on_gpu() {
  std::vector<Launcher> launchers;
  launchers.reserve(gpu_moves_.size());
  for (const GpuMove& move : gpu_moves_) launchers.emplace_back(context_, move.box);
  return [launchers = std::move(launchers), moves = std::move(gpu_moves_)](const StepContext& s) {
    for (size_t i = 0; i < moves.size(); ++i) {
      void* to = s.output(moves[i].output);
      moves[i].input < 0 ? launchers[i]({to}) : launchers[i]({s.input(moves[i].input), to});
    }
  };
}

Step Moves::finish() {
  if (!gpu_moves_.empty()) return finish_on_gpu();
  if (moves_.empty()) return {};
  context_.set_cost({cycles_ + 10 * static_cast<double>(moves_.size())});
  double tiles = 0;
  for (const Move& move : moves_) tiles += static_cast<double>(move.box.tiles());
  const auto parts = static_cast<int64_t>(
      std::min({cycles_ / kCyclesPerPart, tiles / static_cast<double>(moves_.size()), 65536.0}));
  if (parts <= 1) {
    return [moves = std::move(moves_)](const StepContext& s) {
      for (const Move& move : moves) move.box.copy(move.source(s), s.output(move.output));
    };
  }
  // A part is the same fraction of every box, so boxes that interleave share their cache lines.
  const Cost cost = Cost::per_item(cycles_ / static_cast<double>(parts));
  return [moves = std::move(moves_), parts, cost](const StepContext& s) {
    s.parallel_for(parts, cost, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        for (const Move& move : moves) {
          const int64_t first = move.box.tiles() * part / parts;
          const int64_t last = move.box.tiles() * (part + 1) / parts;
          if (first < last) move.box.copy_tiles(move.source(s), s.output(move.output), first, last);
        }
      }
    });
  };
}

Step prepare_copy(PrepareContext& c, const Dims& sizes, const BoxLayout& from, int input) {
  Moves moves(c);
  moves.copy(sizes, input, from, 0, row_major(sizes));
  return moves.finish();
}

Step prepare_permuted(PrepareContext& c, const Shape& shape, std::span<const int64_t> order) {
  const Dims strides = shape.strides();
  Dims sizes;
  BoxLayout from;
  for (const int64_t axis : order) {
    sizes.push_back(shape.dims()[axis]);
    from.strides.push_back(strides[axis]);
  }
  return prepare_copy(c, sizes, from);
}

Overlap::Overlap(const SampleGrid& window, const Shape& shape) : in_tensor(row_major(shape)) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Sampling& sampling = window[axis];
    skipped.push_back(count_below(sampling, 0));
    sizes.push_back(count_below(sampling, shape[axis]) - skipped.back());
    in_tensor.offset += (sampling.first + skipped.back() * sampling.step) * in_tensor.strides[axis];
    in_tensor.strides[axis] *= sampling.step;
  }
}

BoxLayout Overlap::within(BoxLayout window) const {
  for (size_t axis = 0; axis < skipped.size(); ++axis) window.offset += skipped[axis] * window.strides[axis];
  return window;
}

void copy_window(Moves& moves, const SampleGrid& window, const Shape& shape, int padding, const BoxLayout& to,
                 int input) {
  const Overlap overlap(window, shape);
  moves.copy(overlap.sizes, input, overlap.in_tensor, 0, overlap.within(to));
  // Peels the borders off one axis after another.
  Dims sizes;
  for (const Sampling& sampling : window) sizes.push_back(sampling.count);
  BoxLayout rest = to;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int64_t end = overlap.skipped[axis] + overlap.sizes[axis];
    sizes[axis] = overlap.skipped[axis];
    moves.fill(sizes, padding, rest);
    sizes[axis] = window[axis].count - end;
    moves.fill(sizes, padding, {rest.strides, rest.offset + end * rest.strides[axis]});
    sizes[axis] = overlap.sizes[axis];
    rest.offset += overlap.skipped[axis] * rest.strides[axis];
  }
}

}  // namespace tensorrill::core
