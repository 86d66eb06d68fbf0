#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"

namespace tensorrill::core {

// What one call in the user's graph does, as a graph without calls: function bodies are copied in, and If,
// Case and While become the Switch, Merge and frames that `cond` and `while_loop` make.
struct Expansion {
  explicit Expansion(const Graph& outer, const Node& call);

  const Node& call;
  Graph graph;
  // Its first nodes are placeholders for the call's inputs. The next is a constant that should wait for those
  // and for the call's control inputs; all other sources wait for it.
  int gate = 0;
  std::vector<Output> outputs;
  int done = 0;  // Follows the side effects and the outputs.
};

bool is_call(const Graph& graph, const Node& node);

}  // namespace tensorrill::core
