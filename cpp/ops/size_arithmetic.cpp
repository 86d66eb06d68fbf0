#include "ops/size_arithmetic.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

std::optional<int64_t> compute(std::string_view op, int64_t a, int64_t b) {
  if (op == "Add" || op == "AddV2") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  if (op == "Maximum") return std::max(a, b);
  if (op == "Minimum") return std::min(a, b);
  if (a < 0 || b <= 0) return std::nullopt;
  return op == "FloorDiv" ? a / b : a % b;
}

// Wraps as the kernels do.
int64_t as_output(const InferContext& c, int64_t value) {
  return c.output_dtype(0) == DType::kInt32 ? static_cast<int32_t>(value) : value;
}

}  // namespace

void infer_size_arithmetic(InferContext& c) {
  infer_broadcast(c);
  const std::optional<PartialInts> left = c.trace_ints(0);
  const std::optional<PartialInts> right = left ? c.trace_ints(1) : std::nullopt;
  if (!left || !right || left->empty() || right->empty()) return;
  PartialInts results(std::max(left->size(), right->size()));
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<int64_t>& a = (*left)[i % left->size()];
    const std::optional<int64_t>& b = (*right)[i % right->size()];
    if (!a || !b) continue;
    if (const std::optional<int64_t> result = compute(c.op().name, *a, *b))
      results[i] = as_output(c, *result);
  }
  c.set_output_ints(0, std::move(results));
}

void trace_product(InferContext& c) {
  const std::optional<PartialInts> factors = c.trace_ints(0);
  if (!factors || c.input_value(1) == nullptr || c.input_shape(1).size() == 0) return;
  int64_t product = 1;
  for (const std::optional<int64_t>& factor : *factors) {
    if (!factor) return;
    product *= *factor;
  }
  c.set_output_ints(0, {as_output(c, product)});
}

}  // namespace tensorrill::core
