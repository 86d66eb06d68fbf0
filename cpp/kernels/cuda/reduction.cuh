// Many reductions of one length. Nothing is atomic and the order depends only on the sizes, so results are
// reproducible.
#pragma once

#include "kernels/cuda/indexer.cuh"
#include "kernels/cuda/launch.cuh"

namespace tensorrill::core::cuda {

struct Plus {
  template <class T>
  __device__ T operator()(T x, T y) const {
    return x + y;
  }
};

// Long reductions are cut into parts, whose results a second kernel combines.
template <class Value>
class Reduction {
 public:
  // `interleaved` says that neighbouring elements belong to different results, as a matrix's columns do.
  Reduction(int64_t results, int64_t length, bool interleaved) : results_(results), length_(length) {
    constexpr int64_t kCachedElements = 1 << 17;  // So few that the order of reading does not matter.
    constexpr int64_t kShortLength = 16;
    constexpr int64_t kBusyThreads = 1 << 17;
    constexpr int64_t kMaxThreadTerms = 1024;  // Bounds the rounding error.
    by_thread_ = length <= kShortLength || (interleaved && results * length > kCachedElements);
    const int64_t threads = by_thread_ ? 1 : kBlockThreads;
    const int64_t wanted_parts = simd::ceil_div(kBusyThreads, results * threads);
    part_length_ =
        std::clamp(simd::ceil_div(length, wanted_parts), threads * kShortLength, threads * kMaxThreadTerms);
    parts_ = simd::ceil_div(length, part_length_);
  }

  size_t workspace_bytes() const { return parts_ == 1 ? 0 : results_ * parts_ * sizeof(Value); }

  // For each result r, combines every `term(r, i)`, and then calls `finish(r, value)` once.
  template <class Combine, class Term, class Finish>
  void launch(cudaStream_t stream, void* workspace, Value identity, Combine combine, Term term,
              Finish finish) const {
    auto* partial = static_cast<Value*>(workspace);
    const Divisor results(results_);
    const int64_t length = length_;
    const int64_t part_length = part_length_;
    const int64_t parts = parts_;
    const auto deliver = [=] __device__(int64_t result, int64_t part, Value value) {
      if (parts == 1) {
        finish(result, value);
      } else {
        partial[result * parts + part] = value;
      }
    };

    if (by_thread_) {
      for_each(stream, results_ * parts, [=] __device__(int64_t part) {
        const int64_t result = results.peel(part);
        const int64_t end = std::min(length, (part + 1) * part_length);
        Value value = identity;
        for (int64_t i = part * part_length; i < end; ++i) value = combine(value, term(result, i));
        deliver(result, part, value);
      });
    } else {
      const int64_t longest = std::min(length, part_length);
      for_each_team(stream, results_ * parts, longest, [=] __device__(const Team& team, int64_t part) {
        const int64_t result = results.peel(part);
        const int64_t first = part * part_length;
        const Value value = team.reduce(std::min(part_length, length - first), identity, combine,
                                        [&](int64_t i) { return term(result, first + i); });
        if (team.is_leader()) deliver(result, part, value);
      });
    }
    if (parts == 1) return;
    for_each_team(stream, results_, parts, [=] __device__(const Team& team, int64_t result) {
      const Value value =
          team.reduce(parts, identity, combine, [&](int64_t part) { return partial[result * parts + part]; });
      if (team.is_leader()) finish(result, value);
    });
  }

 private:
  int64_t results_;
  int64_t length_;
  bool by_thread_;  // Else a team takes each part.
  int64_t part_length_;
  int64_t parts_;
};

}  // namespace tensorrill::core::cuda
