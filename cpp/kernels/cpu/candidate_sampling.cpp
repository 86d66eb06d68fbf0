#include <limits>
#include <mutex>
#include <numeric>

#include "device/kernel.h"
#include "kernels/cpu/class_distributions.h"
#include "kernels/random_state.h"

namespace tensorrill::core {
namespace {

// Finds classes in a list, through a hash table in a step's scratch memory.
class ClassPositions {
 public:
  static constexpr int64_t kAbsent = -1;

  static size_t bytes_for(int64_t count) { return slots_for(count) * sizeof(int64_t); }

  ClassPositions(const StepContext& s, const int64_t* list, int64_t count)
      : list_(list), slots_(s.scratch<int64_t>(), slots_for(count)) {
    std::ranges::fill(slots_, kAbsent);
  }

  // The caller fills in an absent one.
  int64_t& operator[](int64_t id) {
    for (size_t i = static_cast<uint64_t>(id) * 0x9E3779B97F4A7C15 >> 32;; ++i) {
      int64_t& slot = slots_[i & (slots_.size() - 1)];
      if (slot == kAbsent || list_[slot] == id) return slot;
    }
  }

 private:
  static size_t slots_for(int64_t count) {
    return std::bit_ceil(static_cast<size_t>(multiply_dims(count, 32) / 8 + 1));
  }

  const int64_t* list_;
  std::span<int64_t> slots_;
};

struct Sampler : RandomState {
  explicit Sampler(const NodeContext& c)
      : RandomState(c.attr<int64_t>("seed"), c.attr<int64_t>("seed2")), classes(make_class_distribution(c)) {}

  Mutex mutex;  // A learned distribution changes with each run.
  std::unique_ptr<ClassDistribution> classes;
};

// Returns how many draws it took.
int64_t draw_distinct(const StepContext& s, const ClassDistribution& classes, RandomWords& words,
                      std::span<int64_t> sampled) {
  const int64_t patience = (int64_t{1} << 26) + 1000 * std::ssize(sampled);
  ClassPositions positions(s, sampled.data(), std::ssize(sampled));
  int64_t draws = 0;
  for (int64_t found = 0; found < std::ssize(sampled); ++draws) {
    if (draws == patience) {
      fail(Code::kInvalidArgument, "{} draws gave only {} of {} unique classes: the others are too unlikely",
           draws, found, sampled.size());
    }
    sampled[found] = classes.draw(words);
    if (int64_t& position = positions[sampled[found]]; position == ClassPositions::kAbsent)
      position = found++;
  }
  return draws;
}

Step prepare_sampler(PrepareContext& c) {
  constexpr int64_t kBlocksPerSample = 512;  // What TensorFlow sets aside.
  const int64_t count = c.attr<int64_t>("num_sampled");
  const bool unique = c.attr<bool>("unique");
  Sampler* sampler = &c.state<Sampler>(c);
  if (unique && count > sampler->classes->support()) {
    fail(Code::kInvalidArgument, "Sampler's range is too small: {} unique classes cannot be drawn from {}",
         count, sampler->classes->support());
  }
  if (unique) c.request_scratch(ClassPositions::bytes_for(count));
  c.set_cost({static_cast<double>(150 * count + 70 * c.input_shape(0).size())});
  return [=](const StepContext& s) {
    const std::span truth(s.input<int64_t>(0), s.input_tensor(0).size());
    const std::span sampled(s.output<int64_t>(0), count);
    const std::scoped_lock lock(sampler->mutex);
    ClassDistribution& classes = *sampler->classes;
    RandomWords words(sampler->reserve(count * kBlocksPerSample));
    if (!unique) std::ranges::generate(sampled, [&] { return classes.draw(words); });
    const int64_t draws = unique ? draw_distinct(s, classes, words, sampled) : count;
    const auto expected_count = [&](int64_t id) {
      const float p = classes.probability(id);
      return draws == count ? p * static_cast<float>(count)
                            : -std::expm1(static_cast<float>(draws) * std::log1p(-p));
    };
    std::ranges::transform(truth, s.output<float>(1), expected_count);
    std::ranges::transform(sampled, s.output<float>(2), expected_count);
    classes.observe(truth);
  };
}

Step prepare_all_candidates(PrepareContext& c) {
  return [count = c.attr<int64_t>("num_sampled")](const StepContext& s) {
    std::iota(s.output<int64_t>(0), s.output<int64_t>(0) + count, int64_t{0});
    for (const int i : {1, 2}) std::fill_n(s.output<float>(i), s.output_tensor(i).size(), 1.0F);
  };
}

// Of a class that was sampled twice, only the later position counts, as in TensorFlow.
Step prepare_accidental_hits(PrepareContext& c) {
  const int64_t count = c.input_shape(1)[0];
  const int64_t num_true = c.input_shape(0)[1];
  c.request_scratch(ClassPositions::bytes_for(count));
  return [=](const StepContext& s) {
    const std::span truth(s.input<int64_t>(0), s.input_tensor(0).size());
    const auto* sampled = s.input<int64_t>(1);
    ClassPositions positions(s, sampled, count);
    for (int64_t i = 0; i < count; ++i) positions[sampled[i]] = i;
    const auto is_hit = [&](int64_t id) { return positions[id] != ClassPositions::kAbsent; };
    const int64_t hits = std::ranges::count_if(truth, is_hit);
    auto* rows = s.allocate_output<int32_t>(0, {hits});
    auto* columns = s.allocate_output<int64_t>(1, {hits});
    std::fill_n(s.allocate_output<float>(2, {hits}), hits, std::numeric_limits<float>::lowest());
    for (int64_t i = 0; i < std::ssize(truth); ++i) {
      if (!is_hit(truth[i])) continue;
      *rows++ = static_cast<int32_t>(i / num_true);
      *columns++ = positions[truth[i]];
    }
  };
}

}  // namespace

void add_candidate_sampling_kernels(KernelTable& table) {
  table.add({"UniformCandidateSampler", "LogUniformCandidateSampler", "LearnedUnigramCandidateSampler",
             "ThreadUnsafeUnigramCandidateSampler", "FixedUnigramCandidateSampler"},
            prepare_sampler);
  table.add("AllCandidateSampler", prepare_all_candidates);
  table.add("ComputeAccidentalHits", prepare_accidental_hits);
}

}  // namespace tensorrill::core
