#pragma once

#include <map>
#include <vector>

#include "graph/infer_context.h"

namespace tensorrill::core {

// An Einsum node's equation, for inputs of known rank. A label is a letter, or a negative number for one of
// the axes that "..." stands for, counted from the last.
struct Equation {
  using Labels = std::vector<int>;

  explicit Equation(const NodeContext& c);

  Dims sizes_of(const Labels& labels) const;

  std::vector<Labels> inputs;
  Labels output;
  std::map<int, int64_t> sizes;
};

}  // namespace tensorrill::core
