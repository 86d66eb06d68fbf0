#pragma once

#include <string>
#include <vector>

#include "tensorrill/op.h"

// Ops are registered for the whole process and for good. Sessions may be running meanwhile.
namespace tensorrill::core {

// Registers all of the ops or none, and returns their names.
std::vector<std::string> register_ops(std::vector<CustomOp> ops);
// The same for a plug-in's. Loading one again only returns the names.
std::vector<std::string> load_plugin(const std::string& path);

}  // namespace tensorrill::core
