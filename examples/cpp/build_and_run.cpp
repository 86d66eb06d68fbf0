// Builds y = relu(x w), and runs it on the program's own buffer.

#include <tensorrill/tensorrill.h>

#include <iostream>

namespace tr = tensorrill;

int main() try {
  tr::Graph graph;
  const tr::Output x = graph.placeholder(tr::DType::kFloat32, {tr::kUnknownSize, 2});
  const tr::Output w = graph.constant(tr::Tensor::of<float>({2, 3}, {1, 0, -1, 10, 1, -1}));
  const tr::Output y = graph.add("Relu", {graph.add("MatMul", {x, w})});

  const tr::Session session(graph);
  const std::vector<float> row = {1, 2};
  const std::vector<tr::Tensor> results = session.run({{x, tr::Tensor::borrow({1, 2}, row)}}, {y});
  std::cout << "y =";
  for (const float value : results[0].values<float>()) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
