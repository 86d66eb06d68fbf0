// Random kernels. Which words make which element, and how far a run advances the stream, are as in
// TensorFlow, so that equal seeds give equal numbers.

#include <numeric>

#include "device/kernel.h"
#include "kernels/distributions.h"
#include "kernels/random_state.h"
#include "simd/random_routines.h"

namespace tensorrill::core {
namespace {

// `draw(philox, out)` makes a group of T, and groups start `blocks_per_group` apart in the stream.
template <class T, class Draw>
void fill_output(const StepContext& s, const RandomStream& stream, uint64_t blocks_per_group,
                 double cycles_per_group, Draw draw) {
  constexpr int64_t kBatch = 256;  // Groups that are converted to the output's dtype at once.
  const DType dtype = s.output_tensor(0).dtype();
  const int64_t size = s.output_tensor(0).size();
  const Philox start = stream.reserve(s, size * kBlocksPerElement);
  const int64_t groups = (size + kGroupSize<T> - 1) / kGroupSize<T>;
  s.parallel_for(groups, Cost::per_item(cycles_per_group), [&](int64_t begin, int64_t end) {
    T values[kBatch * kGroupSize<T>];
    for (; begin < end; begin += kBatch) {
      const int64_t count = std::min(kBatch, end - begin);
      for (int64_t i = 0; i < count; ++i)
        draw(start.skipped((begin + i) * blocks_per_group), values + i * kGroupSize<T>);
      const int64_t first = begin * kGroupSize<T>;
      convert(dtype_of<T>(), values, dtype, s.output(0) + first * size_of(dtype),
              std::min(count * kGroupSize<T>, size - first));
    }
  });
}

constexpr double kUniformCycles = 30;
constexpr double kNormalCycles = 150;

template <class T, class Draw>
Step prepare_fill(PrepareContext& c, uint64_t blocks_per_group, double cycles_per_group, Draw draw) {
  c.set_cost({cycles_per_group * static_cast<double>(c.output_shape(0).size()) / kGroupSize<T>});
  return [=, stream = RandomStream(c)](const StepContext& s) {
    fill_output<T>(s, stream, blocks_per_group, cycles_per_group, draw);
  };
}

Step prepare_floats(PrepareContext& c, decltype(simd::RandomRoutines::uniform) fill,
                    double cycles_per_element) {
  const int64_t size = c.output_shape(0).size();
  c.set_cost({100 + cycles_per_element * static_cast<double>(size)});
  return [=, stream = RandomStream(c)](const StepContext& s) {
    constexpr int64_t kChunk = 1024;
    const Philox start = stream.reserve(s, size * kBlocksPerElement);
    s.parallel_for((size + kChunk - 1) / kChunk, Cost::per_item(cycles_per_element * kChunk),
                   [&](int64_t begin, int64_t end) {
                     const int64_t first = begin * kChunk;
                     fill({start.key(), start.stream(), start.position() + first / kGroupSize<float>},
                          s.output<float>(0) + first, std::min(end * kChunk, size) - first);
                   });
  };
}

Step prepare_uniform(PrepareContext& c) {
  const DType dtype = c.output_dtype(0);
  if (dtype == DType::kFloat32) return prepare_floats(c, simd::random_routines().uniform, 1.5);
  if (dtype == DType::kFloat64) return prepare_fill<double>(c, 1, kUniformCycles, draw_uniforms<double>);
  const int bits = dtype == DType::kFloat16 ? 10 : 7;
  return prepare_fill<float>(c, 1, kUniformCycles, [bits](Philox philox, float* out) {
    for (const uint32_t word : philox.next_block()) *out++ = uniform_float(word, bits);
  });
}

Step prepare_normal(PrepareContext& c) {
  const bool is_truncated = c.op().name.ends_with("TruncatedNormal");
  if (!is_truncated && c.output_dtype(0) == DType::kFloat32)
    return prepare_floats(c, simd::random_routines().normal, 4);
  return dispatch<float, double>(widened(c.output_dtype(0)), [&]<class T>() {
    return prepare_fill<T>(c, is_truncated ? kBlocksPerTruncatedGroup<T> : 1, kNormalCycles,
                           [=](Philox philox, T* out) { draw_normals(philox, is_truncated, out); });
  });
}

Step prepare_uniform_int(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  c.set_cost({kUniformCycles * static_cast<double>(c.output_shape(0).size())});
  return dispatch<int32_t, int64_t>(c.output_dtype(0), [&]<class T>() -> Step {
    return [stream = RandomStream(c)](const StepContext& s) {
      using Unsigned = std::make_unsigned_t<T>;
      const T low = *s.input<T>(s.num_inputs() - 2);
      const T high = *s.input<T>(s.num_inputs() - 1);
      if (low >= high) fail(Code::kInvalidArgument, "Need minval < maxval, got {} >= {}", low, high);
      const Unsigned range = static_cast<Unsigned>(high) - static_cast<Unsigned>(low);
      fill_output<T>(s, stream, 1, 2 * kUniformCycles, [=](Philox philox, T* out) {
        RandomWords words(philox);
        for (int i = 0; i < kGroupSize<T>; ++i) {
          Unsigned bits = words.next();
          if constexpr (sizeof(T) == 8) bits |= Unsigned{words.next()} << 32;
          out[i] = static_cast<T>(static_cast<Unsigned>(low) + bits % range);
        }
      });
    };
  });
}

Step prepare_shuffle(PrepareContext& c) {
  const Shape& shape = c.input_shape(0);
  if (shape.size() <= 1 || shape[0] <= 1) return prepare_view(c);
  const int64_t rows = shape[0];
  const int64_t columns = shape.size() / rows;
  c.request_scratch(rows * sizeof(int64_t));
  return [=, dtype = c.input_dtype(0), stream = RandomStream(c)](const StepContext& s) {
    auto* order = s.scratch<int64_t>();
    std::iota(order, order + rows, int64_t{0});
    RandomWords words(stream.reserve(s, (rows + 2) / 4));
    for (int64_t i = 0; i + 1 < rows; ++i) std::swap(order[i], order[i + words.next() % (rows - i)]);
    const size_t row_bytes = columns * size_of(dtype);
    s.parallel_for(
        rows, Cost::per_item(20 + static_cast<double>(row_bytes) / 8), [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            copy_elements(dtype, s.input(0) + order[i] * row_bytes, s.output(0) + i * row_bytes, columns);
          }
        });
  };
}

// Replaces logits with the running totals of their weights. One that is not finite has no weight.
void accumulate_weights(std::span<double> logits) {
  double largest = std::numeric_limits<double>::lowest();
  for (const double logit : logits) largest = std::isfinite(logit) ? std::max(largest, logit) : largest;
  double total = 0;
  for (double& logit : logits) {
    if (std::isfinite(logit)) total += std::exp(logit - largest);
    logit = total;
  }
}

Step prepare_multinomial(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int64_t rows = c.input_shape(0)[0];
  const int64_t classes = c.input_shape(0)[1];
  const int64_t samples = c.output_shape(0)[1];
  const DType dtype = c.input_dtype(0);
  const uint64_t reserved = rows * ((samples + 3) / 4 * 4) * 2 * kBlocksPerElement;
  const Cost cost = Cost::per_item(static_cast<double>(25 * classes + 50 * samples));
  c.set_cost({cost.cycles * static_cast<double>(rows)});
  return dispatch<int32_t, int64_t>(c.output_dtype(0), [&]<class Index>() -> Step {
    return [=, stream = RandomStream(c)](const StepContext& s) {
      const Philox start = stream.reserve(s, reserved);
      s.parallel_for(rows, cost, [&](int64_t begin, int64_t end) {
        const std::span totals(reinterpret_cast<double*>(thread_scratch(classes * sizeof(double))), classes);
        RandomWords words(start.skipped(begin * samples / 2));  // Each sample takes half a block.
        if (begin * samples % 2 == 1) uniform<double>(words);
        for (int64_t row = begin; row < end; ++row) {
          convert(dtype, s.input(0) + row * classes * size_of(dtype), DType::kFloat64, totals.data(),
                  classes);
          accumulate_weights(totals);
          for (int64_t i = 0; i < samples; ++i) {
            const auto found = std::ranges::upper_bound(totals, uniform<double>(words) * totals.back());
            s.output<Index>(0)[row * samples + i] = static_cast<Index>(found - totals.begin());
          }
        }
      });
    };
  });
}

// `draw(philox, parameter)` makes one element. In the stream, all draws for one parameter come in a row.
template <class T>
Step prepare_parameterized(PrepareContext& c, T (*draw)(Philox, T)) {
  const int64_t size = c.output_shape(0).size();
  if (size == 0) return {};
  const int64_t parameters = c.input_shape(1).size();
  constexpr Cost kCost = Cost::per_item(300);
  c.set_cost({kCost.cycles * static_cast<double>(size)});
  return
      [=, from = c.input_dtype(1), to = c.output_dtype(0), stream = RandomStream(c)](const StepContext& s) {
        const Philox start = stream.reserve(s, size * kBlocksPerElement);
        s.parallel_for(size, kCost, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) {
            const int64_t which = i % parameters;
            const int64_t turn = which * (size / parameters) + i / parameters;
            T parameter;
            convert(from, s.input(1) + which * size_of(from), dtype_of<T>(), &parameter, 1);
            const T value = draw(start.skipped(turn * kBlocksPerElement), parameter);
            convert(dtype_of<T>(), &value, to, s.output(0) + i * size_of(to), 1);
          }
        });
      };
}

Step prepare_gamma(PrepareContext& c) { return prepare_parameterized(c, draw_gamma); }

Step prepare_poisson(PrepareContext& c) {
  const bool is_single = widened(c.input_dtype(1)) == DType::kFloat32;
  return is_single ? prepare_parameterized(c, draw_poisson<float>)
                   : prepare_parameterized(c, draw_poisson<double>);
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table.add({"RandomUniform", "StatelessRandomUniform"}, prepare_uniform);
  table.add({"RandomUniformInt", "StatelessRandomUniformInt"}, prepare_uniform_int);
  table.add({"RandomStandardNormal", "TruncatedNormal", "StatelessRandomNormal", "StatelessTruncatedNormal"},
            prepare_normal);
  table.add("RandomShuffle", prepare_shuffle);
  table.add({"Multinomial", "StatelessMultinomial"}, prepare_multinomial);
  table.add("RandomGamma", prepare_gamma);
  table.add("RandomPoissonV2", prepare_poisson);
}

}  // namespace tensorrill::core
