#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

namespace tensorrill::core::simd {

// A sequence of offsets made by up to four nested loops: the rows of a matrix, the pixels of a batch of
// volumes, or the taps and channels of a patch.
class Grid {
 public:
  struct Axis {
    int64_t size = 1;
    int64_t stride = 1;
  };

  // The outermost axis comes first. Those that continue one another are joined.
  Grid(std::initializer_list<Axis> axes) {
    for (const auto* axis = axes.end(); axis-- != axes.begin();) {
      if (axis->size == 1) continue;
      if (rank_ > 0 && axis->stride == axes_[rank_ - 1].size * axes_[rank_ - 1].stride) {
        axes_[rank_ - 1].size *= axis->size;
      } else {
        axes_[rank_++] = *axis;
      }
      size_ *= axis->size;
    }
  }

  int64_t size() const { return size_; }
  // The distance between neighbours along the innermost axis.
  int64_t step() const { return axes_[0].stride; }

  // Calls `visit(offset, length)` for each stretch of `count` items from `first` on that are `step` apart.
  template <class Visit>
  void for_each_stretch(int64_t first, int64_t count, Visit visit) const {
    if (rank_ <= 1) return visit(first * step(), count);
    std::array<int64_t, kMaxRank> index{};
    for (int a = 0; a < rank_; first /= axes_[a++].size) index[a] = first % axes_[a].size;
    while (count > 0) {
      int64_t offset = 0;
      for (int a = 0; a < rank_; ++a) offset += index[a] * axes_[a].stride;
      const int64_t length = std::min(count, axes_[0].size - index[0]);
      visit(offset, length);
      count -= length;
      index[0] = 0;
      for (int a = 1; a < rank_ && ++index[a] == axes_[a].size; ++a) index[a] = 0;
    }
  }

  template <class T>
  void locate(const T* base, int64_t first, int64_t count, const T** items) const {
    for_each_stretch(first, count, [&, distance = step()](int64_t offset, int64_t length) {
      for (int64_t i = 0; i < length; ++i) *items++ = base + offset + i * distance;
    });
  }

 private:
  static constexpr int kMaxRank = 4;

  std::array<Axis, kMaxRank> axes_;  // The innermost comes first.
  int rank_ = 0;
  int64_t size_ = 1;
};

}  // namespace tensorrill::core::simd
