#include "passes/frames.h"

#include <algorithm>
#include <numeric>

namespace tensorrill::core {
namespace {

constexpr int kMaxDepth = 64;

// Each node has a frame on either side, which differ for Enter and Exit. An edge says that two are one.
class FrameFinder {
 public:
  explicit FrameFinder(const PlanGraph& graph) : graph_(graph), sets_(2 * graph.size() + 1) {
    for (int i = 0; i < std::ssize(sets_); ++i) sets_[i].leader = i;
    for (int n = 0; n < graph.size(); ++n) {
      const PlanNode& node = graph.nodes[n];
      if (is_enter(node)) {
        sets_[after(n)].parent = before(n);
        sets_[after(n)].name = &node.attrs->get<std::string>("frame_name");
      } else if (is_exit(node)) {
        sets_[before(n)].parent = after(n);
      } else {
        sets_[after(n)].leader = before(n);
      }
      if (node.inputs.empty() && node.controls.empty()) sets_[before(n)].leader = kOutside;
    }
  }

  std::vector<FrameMembers> run() {
    // In creation order, the node that is blamed is the one that made the mistake.
    std::vector<int> order(graph_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int n) { return graph_.nodes[n].origin->id; });
    for (const int n : order)
      graph_.nodes[n].for_each_predecessor([&](int earlier) { unite(after(earlier), before(n), n); });
    for (const Output fetch : graph_.fetches) {
      if (sets_[find(after(fetch.node))].parent >= 0)
        refuse(fetch.node, "A tensor inside a loop cannot be fetched");
    }
    for (const int n : order) {
      const int frame = number(is_enter(graph_.nodes[n]) ? after(n) : before(n), n, 0);
      frames_[frame].nodes.push_back(n);
    }
    return std::move(frames_);
  }

 private:
  static constexpr int kOutside = 0;

  struct Set {
    int leader = 0;
    int parent = -1;
    const std::string* name = nullptr;
    int number = -1;
    int depth = 0;
  };

  static int before(int node) { return 2 * node + 1; }
  static int after(int node) { return 2 * node + 2; }

  [[noreturn]] void refuse(int n, const std::string& message) const {
    throw blame(Error(Code::kInvalidArgument, message), *graph_.nodes[n].origin);
  }

  int find(int set) {
    while (sets_[set].leader != set) set = sets_[set].leader = sets_[sets_[set].leader].leader;
    return set;
  }

  // If two frames are one, so are their parents.
  void unite(int first, int second, int n) {
    while (first >= 0 && second >= 0 && find(first) != find(second)) {
      const auto [low, high] = std::minmax({find(first), find(second)});
      Set& kept = sets_[low];
      Set& merged = sets_[high];
      const bool names_differ = kept.name != nullptr && merged.name != nullptr && *kept.name != *merged.name;
      if (names_differ || (low == kOutside && merged.parent >= 0)) {
        const auto name = [](const Set& set) { return set.name != nullptr ? *set.name : ""; };
        refuse(n,
               format("The node has inputs from different frames, '{}' and '{}'. A tensor gets into a loop "
                      "only through Enter, and out of it only through Exit.",
                      name(kept), name(merged)));
      }
      merged.leader = low;
      if (kept.name == nullptr) kept.name = merged.name;
      first = kept.parent;
      second = merged.parent;
      if (kept.parent < 0) kept.parent = merged.parent;
    }
  }

  int number(int member, int n, int depth) {
    Set& set = sets_[find(member)];
    if (set.parent < 0) return 0;
    if (set.number < 0 && depth < kMaxDepth) {
      frames_.push_back({.parent = number(set.parent, n, depth + 1)});
      set.number = static_cast<int>(frames_.size()) - 1;
      set.depth = sets_[find(set.parent)].depth + 1;
    }
    if (set.number < 0 || set.depth > kMaxDepth)
      refuse(n, format("A frame lies inside itself, or loops are nested more than {} deep", kMaxDepth));
    return set.number;
  }

  const PlanGraph& graph_;
  std::vector<Set> sets_;
  std::vector<FrameMembers> frames_{1};
};

}  // namespace

std::vector<FrameMembers> find_frames(const PlanGraph& graph) { return FrameFinder(graph).run(); }

}  // namespace tensorrill::core
