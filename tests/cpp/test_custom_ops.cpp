#include "harness.h"

namespace tensorrill::testing {
namespace {

TEST(a_hosts_op_has_a_shape_rule_attributes_and_threads) {
  register_op({.signature = "Repeat(x: T, times: int32) -> (y: T)",
               .attrs = "T: float32 | float64; step: int = 0",
               .shape_rule =
                   [](ShapeContext& c) {
                     const auto times = c.input_ints(1);
                     c.set_output_shape(0, {times ? times->at(0) : kUnknownSize});
                   },
               .kernel =
                   [](KernelContext& c) {
                     const std::span<double> y = c.output<double>(0);
                     c.parallel_for(std::ssize(y), 100, [&](int64_t begin, int64_t end) {
                       for (int64_t i = begin; i < end; ++i)
                         y[i] = c.input<double>(0)[0] + i * c.attr<int64_t>("step");
                     });
                   }});
  Graph graph;
  const Output times = graph.constant(Tensor::scalar(3));
  const Output y = graph.add("Repeat", {graph.constant(Tensor::scalar(0.5)), times}, {{"step", 2}});
  const Session session(graph, {.intra_op_threads = 3});
  check(y.shape() == Shape{3});
  check_values<double>(session.run({}, {y})[0], {0.5, 2.5, 4.5});
  check(session.run({{times, Tensor::scalar(5000)}}, {y})[0].values<double>().back() == 9998.5);
  const Output narrow = graph.add("Repeat", {graph.constant(Tensor::scalar(1.0F)), times});
  check_throws<InvalidArgumentError>("as float64, but it is float32", [&] { session.run({}, {narrow}); });
}

TEST(what_a_kernel_throws_arrives_with_its_node) {
  register_op({.signature = "Fail(how: int32) -> (never: int32)", .kernel = [](KernelContext& c) {
                 const int32_t how = c.input<int32_t>(0)[0];
                 if (how == 0) throw DataLossError("lost");
                 if (how == 1) throw std::runtime_error("plain");
                 if (how == 2) throw 2;
                 if (how == 3) c.input<int32_t>(1);
               }});
  Graph graph;
  const Output how = graph.placeholder(DType::kInt32, {});
  Call call = Session(graph).prepare({how}, {graph.add("Fail", {how}, {}, {.name = "culprit"})});
  check_throws<DataLossError>("lost\n\t [[node culprit", [&] { call({Tensor::scalar(0)}); });
  check_throws<UnknownError>("plain", [&] { call({Tensor::scalar(1)}); });
  check_throws<UnknownError>("culprit", [&] { call({Tensor::scalar(2)}); });
  check_throws<OutOfRangeError>("input 1", [&] { call({Tensor::scalar(3)}); });
  check_throws<InternalError>("allocate_output", [&] { call({Tensor::scalar(4)}); });
}

TEST(a_stateful_op_runs_every_time) {
  register_op({.signature = "Tick() -> (count: int32)",
               .shape_rule = [](ShapeContext& c) { c.set_output_shape(0, {}); },
               .kernel = [count = 0](KernelContext& c) mutable { c.output<int32_t>(0)[0] = ++count; },
               .is_stateful = true});
  Graph graph;
  Call tick = Session(graph).prepare({}, {graph.add("Tick")});
  for (int i = 1; i <= 3; ++i) check(tick()[0].item<int32_t>() == i);
}

TEST(bad_declarations_are_refused) {
  const auto declare = [](const char* signature, const char* attrs = "") {
    register_op({.signature = signature, .attrs = attrs, .kernel = [](KernelContext&) {}});
  };
  check_throws<AlreadyExistsError>("MatMul", [&] { declare("MatMul() -> ()"); });
  check_throws<InvalidArgumentError>("no kernel", [] { register_op({.signature = "Idle() -> ()"}); });
  for (const char* signature :
       {"", "Bad", "Bad(x) -> ()", "Bad(x: T) -> ()", "bad() -> ()", "Bad(x: N * float32) -> ()"})
    check_throws<InvalidArgumentError>("", [&] { declare(signature); });
  for (const char* attrs : {"n", "n: colour", "n: int = many", "n: int >= x"})
    check_throws<InvalidArgumentError>("", [&] { declare("Bad() -> ()", attrs); });
}

TEST(a_plugin_loads_once) {
  check_throws<NotFoundError>("absent.so", [] { load_op_library(scratch() / "absent.so"); });
  for (int i = 0; i < 2; ++i) check(load_op_library(plugin()) == std::vector<std::string>{"SumAndCopies2D"});
  Graph graph;
  const Output x = graph.constant(Tensor::of<float>({2}, {1, 2}));
  check(Session(graph).run({}, {graph.add("SumAndCopies2D", {x}, {{"count", 1}})})[0].item<float>() == 3);
}

}  // namespace
}  // namespace tensorrill::testing
