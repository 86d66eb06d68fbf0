#include <algorithm>
#include <map>
#include <unordered_map>

#include "passes/frames.h"
#include "passes/passes.h"

namespace tensorrill::core {
namespace {

[[noreturn]] void refuse(const PlanNode& node, std::string_view fault) {
  throw blame(Error(Code::kInvalidArgument, format("Malformed loop frame: {}", fault)), *node.origin);
}

bool is_merge(const PlanNode& node) { return node.is("Merge") || node.is("RefMerge"); }

// Moves one frame, which holds no other any more, out of the graph and into a `_Loop` node.
class Collapser {
 public:
  Collapser(PlanGraph& graph, std::span<const int> members, const OpTable& ops)
      : graph_(graph), members_(members), ops_(ops) {}

  // Adds the nodes that stand for the frame to `parent`.
  void run(std::vector<int>& parent) {
    find_predicate();
    add_variables();
    add_invariants();
    add_operations();
    const std::vector<int> exits = add_exits();
    sort_with_writes_last(iteration_);
    split();
    const int loop = parent.emplace_back(graph_.add(std::move(node_)));
    for (int i = 0; i < std::ssize(exits); ++i) {
      PlanNode& exit = graph_.nodes[parent.emplace_back(exits[i])];
      become_identity(exit, {loop, i});
      exit.controls.clear();
    }
  }

 private:
  const PlanNode& source(const PlanNode& node, int input) const {
    return graph_.nodes[node.inputs[input].node];
  }

  bool is_loop_switch(const PlanNode& node) const {
    return (node.is("Switch") || node.is("RefSwitch")) && node.inputs[1].node == predicate_;
  }

  void become_identity(PlanNode& node, Output input) const {
    node.op = &ops_.at("Identity");
    node.inputs = {input};
    node.outputs = {{.dtype = node.outputs[0].dtype}};
  }

  void find_predicate() {
    for (const int n : members_) {
      if (!graph_.nodes[n].is("LoopCond")) continue;
      if (predicate_ >= 0) refuse(graph_.nodes[n], "it has two LoopCond nodes");
      predicate_ = n;
    }
    if (predicate_ < 0) refuse(graph_.nodes[members_[0]], "it has no LoopCond");
    const PlanNode& predicate = graph_.nodes[predicate_];
    node_ = {.origin = predicate.origin,
             .op = &ops_.at("_Loop"),
             .attrs = std::make_shared<const Attrs>(),
             .loop = std::make_shared<Loop>(),
             .is_synthetic = true};
  }

  void add_input(const PlanNode& enter, int member) {
    node_.inputs.push_back(enter.inputs[0]);
    node_.controls.append(enter.controls.begin(), enter.controls.end());
    positions_[member] =
        iteration_.add_feed(*graph_.nodes[member].origin, ops_.at("_Arg"), enter.outputs[0].dtype);
  }

  void add_variables() {
    for (const int n : members_) {
      const PlanNode& merge = graph_.nodes[n];
      const auto goes_back = [&](Output input) { return is_next_iteration(graph_.nodes[input.node]); };
      if (!is_merge(merge) || std::ranges::none_of(merge.inputs, goes_back)) continue;
      const int back = goes_back(merge.inputs[0]) ? 0 : 1;
      if (merge.inputs.size() != 2 || !is_enter(source(merge, 1 - back)) ||
          source(merge, 1 - back).attrs->get<bool>("is_constant")) {
        refuse(merge, "a loop variable must merge one Enter that is not constant with one NextIteration");
      }
      add_input(source(merge, 1 - back), n);
      next_values_.push_back(merge.inputs[back].node);
    }
    node_.loop->variables = static_cast<int>(next_values_.size());
    if (next_values_.empty()) refuse(graph_.nodes[predicate_], "no Merge has a NextIteration");
  }

  void add_invariants() {
    for (const int n : members_) {
      const PlanNode& node = graph_.nodes[n];
      if (is_enter(node) && node.attrs->get<bool>("is_constant")) add_input(node, n);
    }
  }

  int position_of(int member, const PlanNode& reader) const {
    const auto found = positions_.find(member);
    if (found == positions_.end() || is_next_iteration(graph_.nodes[member]))
      refuse(reader, "only a loop variable's Merge may read NextIteration, or an Enter that is not constant");
    return found->second;
  }

  Output moved(Output input, const PlanNode& reader) const {
    const int position = position_of(input.node, reader);
    if (is_loop_switch(graph_.nodes[input.node])) {
      if (input.index == 0) refuse(reader, "only Exit may read what a Switch gives when the loop ends");
      return {position, 0};
    }
    if (position < node_.loop->variables && input.index != 0)
      refuse(reader, "it reads a loop variable's value_index");
    return {position, input.index};
  }

  void add_operations() {
    std::vector<int> copied;
    for (const int n : members_) {
      const PlanNode& node = graph_.nodes[n];
      if (is_enter(node) || is_exit(node) || positions_.contains(n)) continue;
      positions_[n] = iteration_.size() + static_cast<int>(copied.size());
      copied.push_back(n);
    }
    for (const int n : copied) {
      PlanNode copy = graph_.nodes[n];
      if (is_loop_switch(copy) || is_next_iteration(copy)) become_identity(copy, copy.inputs[0]);
      for (Output& input : copy.inputs) input = moved(input, copy);
      for (int& control : copy.controls) control = position_of(control, copy);
      iteration_.add(std::move(copy));
    }
    iteration_.fetches = {{positions_[predicate_], 0}};
    for (const int next : next_values_) iteration_.fetches.push_back({positions_[next], 0});
  }

  std::vector<int> add_exits() {
    std::vector<int> exits;
    for (const int n : members_) {
      const PlanNode& exit = graph_.nodes[n];
      if (!is_exit(exit)) continue;
      if (!is_loop_switch(source(exit, 0)) || exit.inputs[0].index != 0)
        refuse(exit, "an Exit must read the false side of a Switch on the LoopCond");
      iteration_.fetches.push_back(moved(source(exit, 0).inputs[0], exit));
      node_.outputs.push_back({.dtype = exit.outputs[0].dtype});
      exits.push_back(n);
    }
    return exits;
  }

  // The body is all that follows the loop's Switch nodes.
  std::vector<bool> find_body() const {
    std::vector<bool> in_body(iteration_.size());
    for (int n = 0; n < iteration_.size(); ++n) {
      const PlanNode& node = iteration_.nodes[n];
      const std::string_view was = node.origin->op->name;
      bool follows = node.is("Identity") && (was.ends_with("Switch") || was.ends_with("NextIteration"));
      node.for_each_predecessor([&](int earlier) { follows |= in_body[earlier]; });
      in_body[n] = follows;
    }
    return in_body;
  }

  void split() {
    Loop& loop = *node_.loop;
    const std::vector<bool> in_body = find_body();
    const auto check_precedes_body = [&](Output output) {
      if (in_body[output.node])
        refuse(iteration_.nodes[output.node], "the end of the loop depends on its body");
    };
    check_precedes_body(iteration_.fetches[0]);
    loop.condition = loop.body = iteration_;
    loop.condition.fetches.resize(1);
    loop.body.fetches.assign(iteration_.fetches.begin() + 1, iteration_.fetches.begin() + 1 + loop.variables);

    std::map<Output, int> values;
    for (int i = 0; i < loop.inputs(); ++i) values[{iteration_.feeds[i], 0}] = i;
    const auto value_of = [&](Output output) {
      check_precedes_body(output);
      const auto [entry, is_new] = values.try_emplace(output, values.size());
      if (is_new) {
        loop.condition.fetches.push_back(output);
        loop.body.add_feed(*iteration_.nodes[output.node].origin, ops_.at("_Arg"),
                           iteration_.info(output).dtype);
      }
      return entry->second;
    };
    for (size_t i = 1 + loop.variables; i < iteration_.fetches.size(); ++i)
      loop.results.push_back(value_of(iteration_.fetches[i]));

    std::vector<int> condition_order;
    std::vector<int> body_order;
    for (int n = 0; n < iteration_.size(); ++n) {
      (in_body[n] ? body_order : condition_order).push_back(n);
      if (!in_body[n]) continue;
      SmallVector<Output, 2> inputs = iteration_.nodes[n].inputs;
      for (Output& input : inputs) {
        if (in_body[input.node]) continue;
        const int value = value_of(input);
        input = {loop.body.feeds[value], 0};
      }
      PlanNode& node = loop.body.nodes[n];
      node.inputs = std::move(inputs);
      const auto finished =
          std::ranges::remove_if(node.controls, [&](int control) { return !in_body[control]; });
      node.controls.resize(node.controls.size() - finished.size());
    }
    body_order.insert(body_order.begin(), loop.body.feeds.begin(), loop.body.feeds.end());
    loop.condition.reorder(condition_order);
    loop.body.reorder(body_order);
  }

  PlanGraph& graph_;
  const std::span<const int> members_;
  const OpTable& ops_;
  int predicate_ = -1;
  PlanNode node_;
  // One iteration. Its fetches are the predicate, the variables' next values, and the results.
  PlanGraph iteration_;
  std::unordered_map<int, int> positions_;  // Of members in it.
  std::vector<int> next_values_;
};

}  // namespace

void collapse_loops(PlanGraph& graph, const OpTable& ops) {
  const auto is_framing = [](const PlanNode& node) {
    return is_enter(node) || is_exit(node) || is_next_iteration(node);
  };
  if (std::ranges::none_of(graph.nodes, is_framing)) return;
  std::vector<FrameMembers> frames = find_frames(graph);
  for (const int n : frames[0].nodes) {
    if (is_framing(graph.nodes[n])) refuse(graph.nodes[n], "no Enter leads to it");
  }
  for (size_t f = frames.size() - 1; f > 0; --f)
    Collapser(graph, frames[f].nodes, ops).run(frames[frames[f].parent].nodes);
  graph.reorder(frames[0].nodes);
}

}  // namespace tensorrill::core
