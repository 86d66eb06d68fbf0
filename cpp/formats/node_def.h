#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/wire.h"
#include "graph/graph.h"

namespace tensorrill::core {

// A node as a file holds it: its inputs are names such as "x", "x:1" and "^x".
struct NodeDef {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  std::string device;
  Attrs attrs;
};

AttrValue parse_attr_value(std::string_view message);
NodeDef parse_node_def(std::string_view message);
NodeDef to_node_def(const Graph& graph, const Node& node);
MessageWriter serialize(const NodeDef& node);

// How an input refers to output `index` of the node `name`.
std::string input_name(std::string_view name, int index);

}  // namespace tensorrill::core
