#pragma once

#include <span>
#include <unordered_map>

#include "passes/plan_graph.h"

namespace tensorrill::core {

// Keeps in `known` only what also holds for `other`. Returns whether that lost anything.
bool widen(ValueInfo& known, const ValueInfo& other);

// Follows what is written to each TensorArray and stack, so that reads have shapes ahead of the run. A
// gradient loop gets nearly everything from those, its shape vectors too, and is then as static as its
// forward loop.
class Containers {
 public:
  // Call it in running order, after the node's shape rule. Returns whether a read that was visited before
  // might now be given something else.
  bool visit(PlanNode& node, std::span<const ValueInfo* const> inputs);

 private:
  bool note_write(const HandleInfo* handle, const ValueInfo& element);
  const ValueInfo* elements_of(const HandleInfo* handle) const;

  std::unordered_map<const void*, ValueInfo> elements_;
  bool has_lost_track_ = false;  // Something was written through a handle that could be any container's.
};

}  // namespace tensorrill::core
