#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "runtime/plan.h"

namespace tensorrill::core {

// The plans of the most recent requests. Appending to the graph keeps them; editing a node that one of them
// holds drops them all.
class PlanCache {
 public:
  // Null if there is none. `edits` is the graph's count of edits.
  std::shared_ptr<Plan> find(const Request& request, uint64_t edits);
  void insert(const Request& request, uint64_t edits, std::shared_ptr<Plan> plan);

 private:
  struct Hash {
    size_t operator()(const Request& request) const;
  };
  struct Entry {
    std::shared_ptr<Plan> plan;
    std::list<const Request*>::iterator use;
  };

  Mutex mutex_;
  std::unordered_map<Request, Entry, Hash> entries_;
  std::list<const Request*> uses_;  // Most recent first.
  uint64_t edits_ = 0;
};

}  // namespace tensorrill::core
