// Times the graph of session_run.cpp as a prepared call.

#include <tensorrill/tensorrill.h>

#include <array>

#include "timing.h"

namespace tr = tensorrill;

int main() try {
  tr::Graph graph;
  const tr::Output x = graph.placeholder(tr::DType::kFloat32, tr::Shape::unknown());
  const tr::Output y = graph.add("Add", {graph.add("Mul", {x, x}), x});
  tr::Call call = tr::Session(graph).prepare({x}, {y});
  std::array<float, 4> values{};
  const std::array feeds = {tr::Tensor::borrow({4}, values)};
  print_timing([&](float value) {
    values.fill(value);
    return call(feeds)[0].values<float>().back();
  });
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
