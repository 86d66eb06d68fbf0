// The whole C++ API. Failures throw the classes of error.h.
#pragma once

#include "tensorrill/error.h"
#include "tensorrill/graph.h"
#include "tensorrill/model.h"
#include "tensorrill/op.h"
#include "tensorrill/session.h"
#include "tensorrill/tensor.h"

namespace tensorrill {

TENSORRILL_API const char* version() noexcept;

// The op's attributes that follow from its inputs, such as "T" and "N".
TENSORRILL_API std::vector<std::string> inferred_attrs(std::string_view op_type);

// Ops are registered for the whole process, and for good. Do so before loading a graph that uses them.
TENSORRILL_API void register_op(CustomOp op);
// Registers the ops of a plug-in, and returns their names.
TENSORRILL_API std::vector<std::string> load_op_library(const std::filesystem::path& path);

}  // namespace tensorrill
