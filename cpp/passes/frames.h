#pragma once

#include <vector>

#include "passes/plan_graph.h"

namespace tensorrill::core {

inline bool is_enter(const PlanNode& node) { return node.is("Enter") || node.is("RefEnter"); }
inline bool is_exit(const PlanNode& node) { return node.is("Exit") || node.is("RefExit"); }
inline bool is_next_iteration(const PlanNode& node) {
  return node.is("NextIteration") || node.is("RefNextIteration");
}

// One loop's nodes, with its Enter and Exit nodes but without those of the loops inside it.
struct FrameMembers {
  int parent = -1;
  std::vector<int> nodes = {};
};

// Frame 0 holds what is in no loop, and each frame comes after its parent. Edges decide what belongs
// together, not names, so two imported copies of a loop stay apart. Fails if values cross between frames.
std::vector<FrameMembers> find_frames(const PlanGraph& graph);

}  // namespace tensorrill::core
