#include <algorithm>
#include <bit>
#include <cmath>

#include "device/kernel.h"

namespace tensorrill::core {
namespace {

// Sorts best first: by a key whose order is that of the scores, and then by index.
struct Candidate {
  uint64_t key;
  int32_t index;

  bool operator<(const Candidate& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};

// NaN ranks above everything, and the two zeros rank alike.
template <class T>
uint64_t key_of(T score) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(score)) return ~uint64_t{0};
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(score) + 0.0);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else {
    return static_cast<uint64_t>(score) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

void keep_best(Candidate* candidates, int64_t count, int64_t k) {
  std::nth_element(candidates, candidates + k - 1, candidates + count);
}

// Leaves the best `k` first, in order. Whenever the buffer fills, the k-th best so far becomes the bar to
// pass.
template <class T>
void select_best(const T* scores, int64_t count, int64_t k, Candidate* buffer, int64_t capacity) {
  int64_t held = 0;
  uint64_t bar = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t key = key_of(scores[i]);
    if (key <= bar && i >= capacity) continue;
    buffer[held++] = {key, static_cast<int32_t>(i)};
    if (held == capacity) {
      keep_best(buffer, held, k);
      bar = buffer[k - 1].key;
      held = k;
    }
  }
  keep_best(buffer, held, k);
  std::sort(buffer, buffer + k);
}

Step prepare_top_k(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int64_t rows = c.input_shape(0).outer_size();
  const int64_t columns = c.input_shape(0).back();
  const int64_t k = c.output_shape(0).back();
  const int64_t capacity = std::min(columns, 2 * k + 8);
  const Cost cost = Cost::per_item(static_cast<double>(4 * columns + 100 * k));
  c.set_cost({cost.cycles * static_cast<double>(rows)});
  return dispatch<float, double, int32_t, int64_t, uint64_t>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      s.parallel_for(rows, cost, [&](int64_t begin, int64_t end) {
        auto* best = reinterpret_cast<Candidate*>(thread_scratch(capacity * sizeof(Candidate)));
        for (int64_t row = begin; row < end; ++row) {
          const T* scores = s.input<T>(0) + row * columns;
          select_best(scores, columns, k, best, capacity);
          for (int64_t i = 0; i < k; ++i) {
            s.output<T>(0)[row * k + i] = scores[best[i].index];
            s.output<int32_t>(1)[row * k + i] = best[i].index;
          }
        }
      });
    };
  });
}

Step prepare_nth_element(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int64_t rows = c.input_shape(0).outer_size();
  const int64_t columns = c.input_shape(0).back();
  const int64_t n = c.input_value(1).as_int();
  const int64_t place = c.attr<bool>("reverse") ? n : columns - 1 - n;
  const Cost cost = Cost::per_item(static_cast<double>(20 * columns));
  c.set_cost({cost.cycles * static_cast<double>(rows)});
  return dispatch<float, double, int32_t, int64_t, uint64_t>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      s.parallel_for(rows, cost, [&](int64_t begin, int64_t end) {
        auto* candidates = reinterpret_cast<Candidate*>(thread_scratch(columns * sizeof(Candidate)));
        for (int64_t row = begin; row < end; ++row) {
          const T* scores = s.input<T>(0) + row * columns;
          for (int32_t i = 0; i < columns; ++i) candidates[i] = {key_of(scores[i]), i};
          keep_best(candidates, columns, place + 1);
          s.output<T>(0)[row] = scores[candidates[place].index];
        }
      });
    };
  });
}

// As in TensorFlow, a target that does not exist, or a row that is not all finite, is never in the top k.
bool is_in_top_k(const float* scores, int64_t count, int64_t target, int64_t k) {
  if (target < 0 || target >= count) return false;
  if (!std::all_of(scores, scores + count, [](float score) { return std::isfinite(score); })) return false;
  return std::count_if(scores, scores + count, [bar = scores[target]](float score) { return score > bar; }) <
         k;
}

Step prepare_in_top_k(PrepareContext& c) {
  const int64_t rows = c.input_shape(0)[0];
  const int64_t columns = c.input_shape(0)[1];
  const int64_t k = c.num_inputs() == 3 ? c.input_value(2).as_int() : c.attr<int64_t>("k");
  return dispatch<int32_t, int64_t>(c.input_dtype(1), [&]<class Index>() -> Step {
    return [=](const StepContext& s) {
      s.parallel_for(rows, Cost::per_item(static_cast<double>(2 * columns)), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          s.output<bool>(0)[row] =
              is_in_top_k(s.input<float>(0) + row * columns, columns, s.input<Index>(1)[row], k);
        }
      });
    };
  });
}

Step prepare_search(PrepareContext& c) {
  const int64_t length = c.input_shape(0)[1];
  const int64_t per_row = c.input_shape(1)[1];
  const bool is_upper = c.op().name == "UpperBound";
  const bool is_int32 = c.output_dtype(0) == DType::kInt32;
  return dispatch<float, double, int32_t, int64_t>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      s.parallel_for(s.input_tensor(1).size(), Cost::per_item(100), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          const T* row = s.input<T>(0) + i / per_row * length;
          const T value = s.input<T>(1)[i];
          const T* found = is_upper ? std::upper_bound(row, row + length, value)
                                    : std::lower_bound(row, row + length, value);
          if (is_int32) {
            s.output<int32_t>(0)[i] = static_cast<int32_t>(found - row);
          } else {
            s.output<int64_t>(0)[i] = found - row;
          }
        }
      });
    };
  });
}

}  // namespace

void add_ranking_kernels(KernelTable& table) {
  table.add({"LowerBound", "UpperBound"}, widening<prepare_search>);
  table.add({"TopK", "TopKV2"}, widening<prepare_top_k>);
  table.add("NthElement", widening<prepare_nth_element>);
  table.add({"InTopK", "InTopKV2"}, prepare_in_top_k);
}

}  // namespace tensorrill::core
