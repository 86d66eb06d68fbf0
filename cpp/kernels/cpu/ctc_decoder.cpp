// Finding the likeliest labels for CTC logits.

#include <map>

#include "kernels/cpu/ctc.h"

namespace tensorrill::core {
namespace {

using ctc::kLogZero;
using ctc::log_add;

struct Path {
  std::vector<int64_t> labels;
  double score = 0;
};

// One sequence's logits.
template <class T>
struct Sequence {
  const T* logits;
  int64_t time;
  int64_t classes;
  int64_t stride;

  const T* at(int64_t t) const { return logits + t * stride; }
};

template <class T>
Path decode_greedily(const Sequence<T>& sequence, bool merges_repeats) {
  Path path;
  for (int64_t t = 0, previous = -1; t < sequence.time; ++t) {
    const T* best = std::max_element(sequence.at(t), sequence.at(t) + sequence.classes);
    const int64_t label = best - sequence.at(t);
    path.score -= *best;
    if (label != sequence.classes - 1 && !(merges_repeats && label == previous)) path.labels.push_back(label);
    previous = label;
  }
  return path;
}

// Keeps the likeliest prefixes, each with the sum over all its alignments so far.
class BeamSearch {
 public:
  explicit BeamSearch(size_t width) : width_(width) {}

  void step(std::span<const double> log_y) {
    std::map<int, int> positions;  // By prefix.
    for (int i = 0; i < std::ssize(beams_); ++i) positions[beams_[i].prefix] = i;
    std::vector<std::map<int, int>> children(beams_.size());  // Those that are beams already, by label.
    std::vector<Beam> next;
    for (int i = 0; i < std::ssize(beams_); ++i) {
      const Beam& beam = beams_[i];
      double arriving = kLogZero;
      if (const auto parent = positions.find(beam.parent); parent != positions.end()) {
        arriving = beams_[parent->second].before(beam.label);
        children[parent->second][beam.label] = i;
      }
      const double ends_in_label =
          beam.parent < 0 ? kLogZero : log_add(beam.ends_in_label, arriving) + log_y[beam.label];
      offer(next, {beam.prefix, beam.parent, beam.label, beam.total() + log_y.back(), ends_in_label});
    }
    // As in TensorFlow, a beam is not extended if its parent has found it pushed out.
    std::vector<bool> is_dropped(beams_.size());
    for (int i = 0; i < std::ssize(beams_); ++i) {
      for (int label = 0; !is_dropped[i] && label + 1 < std::ssize(log_y); ++label) {
        const double score = beams_[i].before(label) + log_y[label];
        if (const auto child = children[i].find(label); child != children[i].end()) {
          is_dropped[child->second] =
              std::ranges::count(next, beams_[child->second].prefix, &Beam::prefix) == 0;
        } else if (score > (next.size() < width_ ? kLogZero : next[0].total())) {
          offer(next, {-1, beams_[i].prefix, label, kLogZero, score});
        }
      }
    }
    std::ranges::sort_heap(next, is_likelier);
    for (Beam& beam : next) {
      if (beam.prefix < 0) beam.prefix = extend(beam.parent, beam.label);
    }
    beams_ = std::move(next);
  }

  std::vector<Path> best(size_t count, bool merges_repeats) const {
    if (count > beams_.size()) fail(Code::kInvalidArgument, "Less leaves in the beam search than requested.");
    std::vector<Path> paths(count);
    for (size_t i = 0; i < count; ++i) {
      std::vector<int64_t>& labels = paths[i].labels;
      for (int prefix = beams_[i].prefix; prefix > 0; prefix = prefixes_[prefix].first)
        labels.push_back(prefixes_[prefix].second);
      std::ranges::reverse(labels);
      if (merges_repeats) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
      paths[i].score = beams_[i].total();
    }
    return paths;
  }

 private:
  struct Beam {
    int prefix;
    int parent;
    int label;
    double ends_in_blank;
    double ends_in_label;

    double total() const { return log_add(ends_in_blank, ends_in_label); }
    // The alignments that `next` would extend: a repeat needs a blank before it.
    double before(int next) const { return next == label ? ends_in_blank : total(); }
  };

  static bool is_likelier(const Beam& a, const Beam& b) { return a.total() > b.total(); }

  // `heap` has the least likely first.
  void offer(std::vector<Beam>& heap, const Beam& beam) const {
    heap.push_back(beam);
    std::ranges::push_heap(heap, is_likelier);
    if (heap.size() <= width_) return;
    std::ranges::pop_heap(heap, is_likelier);
    heap.pop_back();
  }

  int extend(int parent, int label) {
    const auto [entry, is_new] = children_.try_emplace({parent, label}, prefixes_.size());
    if (is_new) prefixes_.push_back(entry->first);
    return entry->second;
  }

  size_t width_;
  std::vector<Beam> beams_ = {{0, -1, -1, 0, kLogZero}};  // The likeliest first.
  std::vector<std::pair<int, int>> prefixes_{1};          // Each is an earlier one and a label.
  std::map<std::pair<int, int>, int> children_;
};

// `paths[b][k]` is the k-th best of sequence b.
template <class T>
void output_paths(const StepContext& s, const std::vector<std::vector<Path>>& paths, int count) {
  for (int k = 0; k < count; ++k) {
    int64_t total = 0;
    int64_t longest = 0;
    for (const auto& each : paths) {
      total += std::ssize(each[k].labels);
      longest = std::max<int64_t>(longest, std::ssize(each[k].labels));
    }
    auto* indices = s.allocate_output<int64_t>(k, {total, 2});
    auto* values = s.allocate_output<int64_t>(count + k, {total});
    for (int64_t b = 0; b < std::ssize(paths); ++b) {
      const Path& path = paths[b][k];
      values = std::ranges::copy(path.labels, values).out;
      for (int64_t i = 0; i < std::ssize(path.labels); ++i) {
        *indices++ = b;
        *indices++ = i;
      }
      s.output<T>(3 * count)[b * count + k] = static_cast<T>(path.score);
    }
    s.output<int64_t>(2 * count + k)[0] = std::ssize(paths);
    s.output<int64_t>(2 * count + k)[1] = longest;
  }
}

// `decode(sequence)` returns the best paths.
template <class Decode>
Step prepare_decoder(PrepareContext& c, double cycles_per_logit, Decode decode) {
  const Shape& shape = c.input_shape(0);
  c.set_cost({cycles_per_logit * static_cast<double>(shape.size())});
  const Cost cost = Cost::per_item(cycles_per_logit * static_cast<double>(shape[0] * shape[2]));
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=, count = c.num_outputs() / 3](const StepContext& s) {
      const auto lengths = ctc::checked_lengths(s.input_tensor(1), shape[0], Code::kFailedPrecondition);
      std::vector<std::vector<Path>> paths(shape[1]);
      s.parallel_for(shape[1], cost, [&](int64_t begin, int64_t end) {
        for (int64_t b = begin; b < end; ++b)
          paths[b] =
              decode(Sequence<T>{s.input<T>(0) + b * shape[2], lengths[b], shape[2], shape[1] * shape[2]});
      });
      output_paths<T>(s, paths, count);
    };
  });
}

Step prepare_greedy(PrepareContext& c) {
  return prepare_decoder(c, 2, [merges = c.attr<bool>("merge_repeated")](const auto& sequence) {
    return std::vector{decode_greedily(sequence, merges)};
  });
}

Step prepare_beam_search(PrepareContext& c) {
  const int64_t width = c.attr<int64_t>("beam_width");
  return prepare_decoder(c, 20 * static_cast<double>(width),
                         [width, count = c.attr<int64_t>("top_paths"),
                          merges = c.attr<bool>("merge_repeated")](const auto& sequence) {
                           BeamSearch search(width);
                           std::vector<double> log_y(sequence.classes);
                           for (int64_t t = 0; t < sequence.time; ++t) {
                             ctc::log_softmax(sequence.at(t), log_y);
                             search.step(log_y);
                           }
                           return search.best(count, merges);
                         });
}

}  // namespace

void add_ctc_decoder_kernels(KernelTable& table) {
  table.add("CTCGreedyDecoder", prepare_greedy);
  table.add("CTCBeamSearchDecoder", prepare_beam_search);
}

}  // namespace tensorrill::core
