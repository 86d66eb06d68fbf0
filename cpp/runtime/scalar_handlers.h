#pragma once

#include <string_view>

#include "runtime/scalar_loop.h"

// The instructions of a ScalarLoop.
namespace tensorrill::core::scalar {

using Instruction = ScalarLoop::Instruction;
using Register = ScalarLoop::Register;
using Handler = ScalarLoop::Handler;

bool holds(DType dtype);

// Null unless the op is common enough to have its own. `dtype` is that of its operands.
Handler arithmetic(std::string_view op, DType dtype);
Handler cast(DType from, DType to);
// `out = in[0] * in[1] + in[2]` and `out = in[0] * in[1] + in[2] * in[3]`, rounded like the separate ops.
Handler multiply_add(DType dtype);
Handler add_products(DType dtype);
// `out = in[0]`.
Handler move(DType dtype);
// `out = in[0] ? in[1] : in[2]`.
Handler select(DType dtype);
// `out = function(in...)`.
bool call(const Instruction* at, Register* registers);
// `out = in[0] && !in[1]`.
bool and_not(const Instruction* at, Register* registers);

bool skip_next_unless(const Instruction* at, Register* registers);
bool fail_unless(const Instruction* at, Register* registers);
bool leave_unless(const Instruction* at, Register* registers);
Handler leave_unless_less(DType dtype);
bool end_iteration(const Instruction* at, Register* registers);

}  // namespace tensorrill::core::scalar
