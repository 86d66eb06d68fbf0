// Kernels that find a vector's equal elements.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "device/kernel.h"
#include "kernels/cpu/indices.h"

namespace tensorrill::core {
namespace {

// Finds equal elements with an open-addressed hash table in the step's scratch memory.
class Duplicates {
 public:
  explicit Duplicates(PrepareContext& c) : dtype_(c.input_dtype(0)) {
    if (is_complex(dtype_) || (!is_plain(dtype_) && dtype_ != DType::kString))
      fail(Code::kInvalidArgument, "Elements of type {} cannot be compared", dtype_);
    for (int i = 0; i < c.num_inputs(); ++i) count_ += c.input_shape(i).size();
    if (count_ > std::numeric_limits<int32_t>::max())
      fail(Code::kInvalidArgument, "{} does not support {} elements", c.op().name, count_);
    slots_ = std::bit_ceil(static_cast<size_t>(3 * count_ + 2));
    c.request_scratch(2 * count_ * sizeof(int64_t) + slots_ * sizeof(int32_t));
    c.set_cost({10 * static_cast<double>(count_)});
  }

  // For each element of the inputs, taken from last to first, the position of the first that equals it.
  std::span<int64_t> find_firsts(const StepContext& s) const {
    const std::span firsts(s.scratch<int64_t>(), count_);
    auto* keys = s.scratch<uint64_t>() + count_;
    uint64_t* next = keys;
    for (int i = s.num_inputs() - 1; i >= 0; --i) next = write_keys(s.input_tensor(i), next);
    if (dtype_ == DType::kString) {
      const int last = s.num_inputs() - 1;
      const int64_t boundary = s.input_tensor(last).size();
      const auto text = [&](int64_t i) -> const std::string& {
        return i < boundary ? s.input<std::string>(last)[i] : s.input<std::string>(0)[i - boundary];
      };
      probe(
          keys, firsts, [](uint64_t) { return false; },
          [&](int64_t a, int64_t b) { return text(a) == text(b); });
    } else {
      const auto is_nan = [floats = is_floating(dtype_)](uint64_t key) {
        return floats && std::isnan(std::bit_cast<double>(key));
      };
      probe(keys, firsts, is_nan, [](int64_t, int64_t) { return true; });
    }
    return firsts;
  }

  // As many integers again, which are free once `find_firsts` has returned.
  int64_t* spare(const StepContext& s) const { return s.scratch<int64_t>() + count_; }

 private:
  // Equal elements get equal keys. Different numbers get different keys.
  static uint64_t* write_keys(const Tensor& values, uint64_t* keys) {
    const int64_t count = values.size();
    if (values.dtype() == DType::kString) {
      std::transform(values.data<std::string>(), values.data<std::string>() + count, keys,
                     std::hash<std::string>());
    } else if (is_floating(values.dtype())) {
      convert(values.dtype(), values.data(), DType::kFloat64, keys, count);
      std::replace(keys, keys + count, std::bit_cast<uint64_t>(-0.0), uint64_t{0});
    } else {
      convert(values.dtype(), values.data(), DType::kInt64, keys, count);
    }
    return keys + count;
  }

  template <class EqualsNothing, class Confirm>
  void probe(uint64_t* keys, std::span<int64_t> firsts, EqualsNothing equals_nothing, Confirm confirm) const {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    auto* table = reinterpret_cast<int32_t*>(keys + count_);
    std::fill_n(table, slots_, -1);
    const int shift = 64 - std::countr_zero(slots_);
    const size_t mask = slots_ - 1;
    for (int32_t i = 0; i < std::ssize(firsts); ++i) {
      const uint64_t key = keys[i];
      if (equals_nothing(key)) {
        firsts[i] = i;
        continue;
      }
      // Mixed twice, since one product sends ids of some strides to a few neighbouring slots.
      const uint64_t mixed = (key ^ key >> 32) * kGoldenRatio;
      size_t slot = (mixed ^ mixed >> 32) * kGoldenRatio >> shift;
      while (table[slot] >= 0 && (keys[table[slot]] != key || !confirm(table[slot], i)))
        slot = (slot + 1) & mask;
      firsts[i] = table[slot] = table[slot] < 0 ? i : table[slot];
    }
  }

  DType dtype_;
  int64_t count_ = 0;
  size_t slots_;
};

void output_ints(const StepContext& s, int output, std::span<const int64_t> values) {
  Tensor& tensor = s.output_tensor(output);
  tensor = Tensor::from_ints(tensor.dtype(), {std::ssize(values)}, values);
}

Step prepare_unique(PrepareContext& c) {
  return [duplicates = Duplicates(c), with_counts = c.num_outputs() > 2](const StepContext& s) {
    const std::span<int64_t> numbers = duplicates.find_firsts(s);
    int64_t* kept = duplicates.spare(s);
    size_t count = 0;
    // Written without a branch, which would be unpredictable.
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      const int64_t first = std::exchange(numbers[i], static_cast<int64_t>(count));
      numbers[i] = numbers[first];
      kept[count] = i;
      count += first == i ? 1 : 0;
    }
    output_rows(s, 0, s.input_tensor(0), {kept, count});
    convert(DType::kInt64, numbers.data(), s.output_tensor(1).dtype(), s.output(1), std::ssize(numbers));
    if (!with_counts) return;
    const std::span tallies(kept, count);
    std::ranges::fill(tallies, 0);
    for (const int64_t number : numbers) ++tallies[number];
    output_ints(s, 2, tallies);
  };
}

Step prepare_list_diff(PrepareContext& c) {
  return [duplicates = Duplicates(c), unwanted = c.input_shape(1).size()](const StepContext& s) {
    const std::span<int64_t> firsts = duplicates.find_firsts(s).subspan(unwanted);
    int64_t* kept = duplicates.spare(s);
    size_t count = 0;
    for (int64_t i = 0; i < std::ssize(firsts); ++i) {
      if (firsts[i] >= unwanted) kept[count++] = i;
    }
    output_rows(s, 0, s.input_tensor(0), {kept, count});
    output_ints(s, 1, {kept, count});
  };
}

}  // namespace

void add_unique_kernels(KernelTable& table) {
  table.add({"Unique", "UniqueWithCounts"}, prepare_unique);
  table.add("ListDiff", prepare_list_diff);
}

}  // namespace tensorrill::core
