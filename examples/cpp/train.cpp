// Trains a graph that Python exported, and saves a checkpoint:  train FOLDER/untrained.meta FOLDER/checkpoint

#include <tensorrill/tensorrill.h>

#include <iostream>

namespace tr = tensorrill;

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: train META_GRAPH CHECKPOINT");
  const tr::Model model = tr::load_meta_graph(argv[1]);
  if (!model.saver) throw std::invalid_argument("The graph was exported without a Saver");
  model.session.run({}, {}, {"init"});

  const std::vector<float> x = {-2, -1, 0, 1, 2};
  const std::vector<float> target = {9, 5, 1, -3, -7};
  tr::Call step = model.session.prepare({"x", "target"}, {"loss"}, {model.collections.at("train_op").at(0)});
  std::cout.precision(3);
  for (int i = 0; i < 500; ++i) {
    const float loss = step({tr::Tensor::borrow({5}, x), tr::Tensor::borrow({5}, target)})[0].item<float>();
    if (i % 100 == 0) std::cout << "step " << i << ": loss " << loss << '\n';
  }

  model.saver->save(model.session, argv[2]);
  const std::vector<tr::Tensor> line = model.session.run({}, {"slope", "offset"});
  std::cout << "y = " << line[0].item<float>() << " x + " << line[1].item<float>() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
