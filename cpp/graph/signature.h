#pragma once

#include <span>
#include <vector>

#include "graph/infer_context.h"
#include "graph/op_def.h"

// Holds a node's attributes and inputs against its op's declaration.
namespace tensorrill::core {

// A mistake that Python reports as TypeError.
class TypeMismatch : public Error {
 public:
  template <class... Args>
  explicit TypeMismatch(std::string_view pattern, const Args&... arguments)
      : Error(Code::kInvalidArgument, core::format(pattern, arguments...)) {}
};

struct ArgType {
  const ArgDef* arg;
  DType dtype;
};

using ArgTypes = SmallVector<ArgType, 4>;

// Sets the type and count attributes that follow from the inputs. Argument i has `counts[i]` of them.
void deduce_attrs(const Op& op, std::span<const int> counts, std::span<const ValueInfo* const> inputs,
                  Attrs& attrs);

// Fills in defaults, and fails on an attribute that is missing, undeclared or not allowed.
void complete_attrs(const Op& op, Attrs& attrs);

// One entry per tensor, with list arguments spelled out. `attrs` must be complete.
ArgTypes expand_arguments(std::span<const ArgDef> arguments, const Attrs& attrs);

struct Positions {
  int first = 0;
  int count = 0;
};
// Where the tensors of the argument `name` are in that list. It has none if there is no such argument.
Positions positions_of(std::string_view name, std::span<const ArgDef> arguments, const Attrs& attrs);

}  // namespace tensorrill::core
