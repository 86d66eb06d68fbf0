#include "runtime/scalar_handlers.h"

#include "kernels/functors.h"

namespace tensorrill::core::scalar {
namespace {

using namespace functors;  // NOLINT(google-build-using-namespace)

template <class T>
T load(const Register& from) {
  T value;
  std::memcpy(&value, from.bytes.data(), sizeof value);
  return value;
}

template <class T>
void store(Register& to, T value) {
  std::memcpy(to.bytes.data(), &value, sizeof value);
}

// A tail call, so that each handler has a jump of its own for the processor to predict.
inline bool go_on(const Instruction* at, Register* registers) { return at[1].run(at + 1, registers); }

template <class Functor, class T>
bool binary(const Instruction* at, Register* r) {
  store(r[at->out], Functor()(load<T>(r[at->in[0]]), load<T>(r[at->in[1]])));
  return go_on(at, r);
}

template <class T, bool kTwoProducts>
bool product_sum(const Instruction* at, Register* r) {
  const auto in = [&](int i) { return load<T>(r[at->in[i]]); };
  store(r[at->out], kAdd(kMul(in(0), in(1)), kTwoProducts ? kMul(in(2), in(3)) : in(2)));
  return go_on(at, r);
}

template <class T>
bool go_on_if_less(const Instruction* at, Register* r) {
  return load<T>(r[at->in[0]]) < load<T>(r[at->in[1]]) && go_on(at, r);
}

template <class From, class To>
bool converted(const Instruction* at, Register* r) {
  if constexpr (Floating<From> && Integer<To>) {
    convert(dtype_of<From>(), &r[at->in[0]], dtype_of<To>(), &r[at->out], 1);  // It may be out of range.
  } else {
    store(r[at->out], static_cast<To>(load<From>(r[at->in[0]])));
  }
  return go_on(at, r);
}

template <class T>
bool selected(const Instruction* at, Register* r) {
  store(r[at->out], load<T>(r[at->in[load<bool>(r[at->in[0]]) ? 1 : 2]]));
  return go_on(at, r);
}

template <class Visitor>
Handler for_type(DType dtype, const Visitor& visit) {
  return dispatch<float, double, int32_t, int64_t, bool>(dtype, visit);
}

template <class Visitor>
Handler for_number(DType dtype, const Visitor& visit) {
  return dispatch<float, double, int32_t, int64_t>(dtype, visit);
}

template <class Functor>
Handler binary_for(Functor, DType dtype) {
  return for_type(dtype, []<class T>() -> Handler {
    if constexpr (std::invocable<Functor, T, T>) return binary<Functor, T>;
    return nullptr;
  });
}

[[gnu::noinline]] void call_function(const Instruction& at, Register* r) {
  const void* const operands[] = {&r[at.in[0]], &r[at.in[1]], &r[at.in[2]]};
  try {
    at.function(operands, &r[at.out], 1, 0);
  } catch (const Error& error) {
    throw blame(error, *at.origin);
  }
}

[[noreturn, gnu::noinline]] void fail_dead(const Instruction& at) {
  throw blame(Error(Code::kInvalidArgument, std::string(kDeadLoopValue)), *at.origin);
}

}  // namespace

bool holds(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kInt32 ||
         dtype == DType::kInt64 || dtype == DType::kBool;
}

Handler arithmetic(std::string_view op, DType dtype) {
  if (op == "Add" || op == "AddV2") return binary_for(kAdd, dtype);
  if (op == "Sub") return binary_for(kSub, dtype);
  if (op == "Mul") return binary_for(kMul, dtype);
  if (op == "RealDiv" && is_floating(dtype)) return binary_for(kDiv, dtype);
  if (op == "Less") return binary_for(kLess, dtype);
  if (op == "LessEqual") return binary_for(kLessEqual, dtype);
  if (op == "Greater") return binary_for(kGreater, dtype);
  if (op == "GreaterEqual") return binary_for(kGreaterEqual, dtype);
  if (op == "Equal") return binary_for(kEqual, dtype);
  if (op == "LogicalAnd") return binary_for(kLogicalAnd, dtype);
  if (op == "LogicalOr") return binary_for(kLogicalOr, dtype);
  return nullptr;
}

Handler cast(DType from, DType to) {
  return for_type(from, [&]<class From>() {
    return for_type(to, []<class To>() -> Handler { return converted<From, To>; });
  });
}

Handler multiply_add(DType dtype) {
  return for_number(dtype, []<class T>() -> Handler { return product_sum<T, false>; });
}

Handler add_products(DType dtype) {
  return for_number(dtype, []<class T>() -> Handler { return product_sum<T, true>; });
}

Handler move(DType dtype) { return cast(dtype, dtype); }

Handler select(DType dtype) {
  return for_type(dtype, []<class T>() -> Handler { return selected<T>; });
}

bool call(const Instruction* at, Register* registers) {
  call_function(*at, registers);
  return go_on(at, registers);
}

bool and_not(const Instruction* at, Register* registers) {
  store(registers[at->out], load<bool>(registers[at->in[0]]) && !load<bool>(registers[at->in[1]]));
  return go_on(at, registers);
}

bool skip_next_unless(const Instruction* at, Register* registers) {
  return go_on(load<bool>(registers[at->in[0]]) ? at : at + 1, registers);
}

bool fail_unless(const Instruction* at, Register* registers) {
  if (!load<bool>(registers[at->in[0]])) fail_dead(*at);
  return go_on(at, registers);
}

bool leave_unless(const Instruction* at, Register* registers) {
  return load<bool>(registers[at->in[0]]) && go_on(at, registers);
}

Handler leave_unless_less(DType dtype) {
  return for_number(dtype, []<class T>() -> Handler { return go_on_if_less<T>; });
}

bool end_iteration(const Instruction*, Register*) { return true; }

}  // namespace tensorrill::core::scalar
