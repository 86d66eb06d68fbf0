#include "ops/einsum.h"

#include <algorithm>

#include "base/text.h"

namespace tensorrill::core {
namespace {

constexpr std::string_view kEllipsis = "...";

Equation::Labels labels_in(std::string_view text, int unnamed_axes) {
  const size_t dots = std::min(text.find(kEllipsis), text.size());
  Equation::Labels labels(text.begin(), text.begin() + dots);
  if (dots == text.size()) return labels;
  for (int label = -unnamed_axes; label < 0; ++label) labels.push_back(label);
  labels.insert(labels.end(), text.begin() + dots + kEllipsis.size(), text.end());
  return labels;
}

void infer_einsum(InferContext& c) {
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (!c.input_shape(i).has_rank()) return;
  }
  const Equation equation(c);
  c.set_output(0, equation.sizes_of(equation.output));
}

constexpr OpDef kOps[] = {
    {.signature = "Einsum(inputs: N * T) -> (output: T)",
     .attrs = "equation: string; N: int >= 1; T: type",
     .infer = infer_einsum},
};

}  // namespace

Equation::Equation(const NodeContext& c) {
  const std::string_view text = c.attr<std::string>("equation");
  const size_t arrow = text.find("->");
  if (arrow == std::string::npos || c.num_inputs() > 2 ||
      std::ranges::count(text, ',') != c.num_inputs() - 1 ||
      std::ranges::any_of(text, [](unsigned char letter) { return letter > 127; }))
    fail(Code::kInvalidArgument, "Equation '{}' must have '->', and a term for each of one or two inputs",
         text);
  const auto [first, second] = split_once(text.substr(0, arrow), ',');
  int most_unnamed = 0;
  for (int i = 0; i < c.num_inputs(); ++i) {
    const Shape& shape = c.input_shape(i);
    const std::string_view term = i == 0 ? first : second;
    const int unnamed = shape.rank() - static_cast<int>(labels_in(term, 0).size());
    const Labels& labels = inputs.emplace_back(labels_in(term, unnamed));
    if (std::ssize(labels) != shape.rank())
      fail(Code::kInvalidArgument, "Term '{}' does not fit shape {}", term, shape);
    most_unnamed = std::max(most_unnamed, unnamed);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      int64_t& size = sizes.emplace(labels[axis], shape[axis]).first->second;
      const bool broadcasts = labels[axis] < 0 && (size == 1 || shape[axis] == 1);
      size = broadcasts ? size * shape[axis] : merge(size, shape[axis]);
    }
  }
  output = labels_in(text.substr(arrow + 2), most_unnamed);
  for (const int label : output) {
    if (!sizes.contains(label)) fail(Code::kInvalidArgument, "An output label of '{}' is in no input", text);
    if (std::ranges::count(output, label) > 1)
      fail(Code::kUnimplemented, "Equation '{}' repeats an output label", text);
  }
}

Dims Equation::sizes_of(const Labels& labels) const {
  Dims dims;
  for (const int label : labels) dims.push_back(sizes.at(label));
  return dims;
}

void add_einsum_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
