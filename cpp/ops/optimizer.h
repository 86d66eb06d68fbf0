#pragma once

#include <string_view>

#include "graph/infer_context.h"

namespace tensorrill::core {

// What the inputs of an `Apply` op are. The variable and its slots come first.
struct UpdateInputs {
  explicit UpdateInputs(const Op& op);

  std::string_view rule;  // Such as "Adam".
  int variables = 0;
  int gradient = -1;
  int indices = -1;  // Only the sparse forms have them.
  SmallVector<int, 8> scalars;
};

// Fails unless the gradient, and the indices if any, suit a variable of this shape.
void check_update_shapes(const Shape& variable, const Shape& gradient, const Shape* indices);

template <class Index>
void check_update_rows(std::span<const Index> rows, int64_t limit) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] >= 0 && rows[i] < limit) continue;
    fail(Code::kInvalidArgument, "Index {} at offset {} in indices is out of range [0, {})", rows[i], i,
         limit);
  }
}

// The rule's bool attribute, if it has one.
inline bool update_option(const NodeContext& c) {
  return c.attr_or("use_nesterov", false) || c.attr_or("update_slots", false);
}

// Whether `check_update_scalar` can fail.
inline bool restricts_scalars(std::string_view rule) {
  return rule.starts_with("Ftrl") || rule == "ProximalAdagrad";
}

// The values that the rule refuses, such as Ftrl's negative `l1`. The argument is the input's name.
void check_update_scalar(std::string_view rule, std::string_view argument, double value);

}  // namespace tensorrill::core
