#pragma once

#include <map>
#include <set>
#include <span>

#include "session/session.h"

namespace tensorrill::core {

// One run spread over several calls, in which no node runs twice. Each call is an ordinary run that is fed
// what earlier calls computed, so nothing ever waits for a feed that has not come.
class PartialRun {
 public:
  // `whole` names everything that later calls may feed or fetch.
  explicit PartialRun(const Request& whole);

  void run(Session& session, const Request& part, std::span<const Tensor> feeds, std::span<Tensor> results,
           Host& host);
  bool is_finished() const { return unfed_.empty() && unfetched_.empty() && unrun_.empty(); }

 private:
  void check(const Graph& graph, const Request& part) const;
  std::vector<int> needed_exits(const Graph& graph, const Node& predicate);
  std::vector<const Node*> nodes_to_run(const Graph& graph, const Request& part);

  std::set<Output> unfed_;
  std::set<Output> unfetched_;
  std::set<int> unrun_;
  std::map<Output, Tensor> values_;
  std::set<int> done_;
  std::set<int> needed_;  // By any call. It is found when a loop first runs.
};

}  // namespace tensorrill::core
