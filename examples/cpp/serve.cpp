// Serves a SavedModel from four threads:  serve FOLDER/trained

#include <tensorrill/tensorrill.h>

#include <array>
#include <future>
#include <iostream>

namespace tr = tensorrill;

// Each thread prepares a call of its own. All share the session and its variables.
double mean_answer(const tr::Model& model, float question) {
  constexpr int kRequests = 1000;
  const tr::Signature& signature = model.signatures.at("serving_default");
  tr::Call predict = model.session.prepare({signature.inputs.at("x")}, {signature.outputs.at("y")});
  std::array<float, 1> request{};
  double total = 0;
  for (int i = 0; i < kRequests; ++i) {
    request[0] = question;
    total += predict({tr::Tensor::borrow({1}, request)})[0].item<float>();
  }
  return total / kRequests;
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: serve SAVED_MODEL");
  // With a thread for each request, the kernels need none of their own.
  const tr::Model model =
      tr::load_saved_model(argv[1], {.session = {.intra_op_threads = 1, .inter_op_threads = 1}});
  std::array<std::future<double>, 4> answers;
  for (size_t x = 0; x < answers.size(); ++x)
    answers[x] = std::async(std::launch::async, mean_answer, std::cref(model), x);
  std::cout.precision(3);
  for (size_t x = 0; x < answers.size(); ++x) std::cout << "f(" << x << ") = " << answers[x].get() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
