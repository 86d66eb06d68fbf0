#include "harness.h"

namespace tensorrill::testing {
namespace {

TEST(a_graph_names_nodes_and_infers_types_and_shapes) {
  Graph graph;
  const Output x = graph.placeholder(DType::kFloat32, {kUnknownSize, 4}, {.name = "Split"});
  const Output axis = graph.constant(Tensor::scalar(1));
  const Operation halves = graph.add("Split", {axis, x}, {{"num_split", 2}});
  const Operation joined =
      graph.add("ConcatV2", {{halves.output(1), x}, axis}, {}, {.control_inputs = {x.operation()}});
  check(halves.name() == "Split_1" && halves.output(1).name() == "Split_1:1" && joined.type() == "ConcatV2");
  check(joined.output(0).shape() == Shape{kUnknownSize, 6} && joined.output(0).dtype() == DType::kFloat32);
  check(joined.input(0) == graph.output("Split_1:1") &&
        joined.control_inputs() == std::vector{x.operation()});
  check(joined.input_arguments()[0].size == 2 && x.operation().consumers() == std::vector{halves, joined});
  check(std::get<int64_t>(joined.attr("N").value_or(false)) == 2 && !joined.attr("colour") &&
        !graph.find("x"));
  x.set_shape({3, kUnknownSize});
  check(x.shape() == Shape{3, 4});
}

TEST(a_mistake_names_its_line_and_leaves_the_graph_as_it_was) {
  using Invalid = InvalidArgumentError;
  Graph graph;
  const Output x = graph.placeholder(DType::kFloat32, {2, 3}, {.name = "x"});
  const std::string before = graph.to_graph_def();
  check_throws<Invalid>("test_graph.cpp:", [&] { graph.add("MatMul", {x, x}); });
  check_throws<NotFoundError>("'Nonsense'", [&] { graph.add("Nonsense"); });
  check_throws<NotFoundError>("'_Loop'", [&] { graph.add("_Loop"); });
  check_throws<Invalid>("1 inputs specified of 2", [&] { graph.add("Add", {x}); });
  check_throws<Invalid>("List provided", [&] { graph.add("Add", {{x, x}, x}); });
  check_throws<Invalid>("Duplicate node name", [&] { graph.add("Neg", {x}, {}, {.name = "x"}); });
  check_throws<Invalid>("'float' expected", [&] { graph.add("LeakyRelu", {x}, {{"alpha", "high"}}); });
  check_throws<Invalid>("holds nothing", [&] { graph.constant(Tensor()); });
  check_throws<Invalid>("same graph", [&] { graph.add("Neg", {Graph().constant(Tensor::scalar(1))}); });
  check_throws<Invalid>("already exists", [&] { graph.import_graph_def(before); });
  check_throws<Invalid>("Invalid GraphDef", [&] { graph.import_graph_def(before.substr(0, 9)); });
  check_throws<OutOfRangeError>("does not have output 1", [&] { graph.output("x:1"); });
  check(graph.to_graph_def() == before);
}

TEST(an_import_takes_a_prefix_a_device_and_replaced_inputs) {
  Graph first;
  first.add("Neg", {first.placeholder(DType::kInt32, {}, {.name = "x"})}, {}, {.name = "y"});
  Graph second;
  const Output five = second.constant(Tensor::scalar(5));
  second.import_graph_def(first.to_graph_def(),
                          {.prefix = "a", .input_map = {{"x:0", five}}, .default_device = "/cpu:0"});
  check(second.output("a/y").operation().device() == "/cpu:0");
  check(Session(second).run({}, {"a/y:0"})[0].item<int32_t>() == -5);
}

TEST(a_constant_shares_nothing_with_the_host) {
  Graph graph;
  Tensor value = Tensor::scalar(1);
  const Output constant = graph.constant(value);
  value.mutable_values<int32_t>()[0] = 2;
  std::get<Tensor>(constant.operation().attr("value").value_or(false)).mutable_values<int32_t>()[0] = 3;
  const Session session(graph);
  session.run({}, {constant})[0].mutable_values<int32_t>()[0] = 4;
  check(session.run({}, {constant})[0].item<int32_t>() == 1);
}

}  // namespace
}  // namespace tensorrill::testing
