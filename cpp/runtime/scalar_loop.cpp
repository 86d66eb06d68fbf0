#include "runtime/scalar_loop.h"

#include <algorithm>
#include <unordered_map>

#include "kernels/cpu/element_loops.h"
#include "runtime/scalar_handlers.h"

namespace tensorrill::core {
namespace {

// Without optimisation, the handlers' tail calls use the stack.
constexpr size_t kMaxInstructions = 4096;
constexpr size_t kInstructionsBetweenChecks = 1 << 16;

struct NotScalar {};

ScalarLoop::Register to_register(const Tensor& value) {
  ScalarLoop::Register result;
  std::memcpy(result.bytes.data(), value.data(), size_of(value.dtype()));
  return result;
}

}  // namespace

// Both sides of a branch are computed, except for ops that may fail. A value that may be dead has a second
// register, which says whether it is alive.
class ScalarCompiler {
 public:
  ScalarCompiler(const Loop& loop, const Environment& environment) : loop_(loop), environment_(environment) {}

  ScalarLoop run() {
    std::vector<int> values(loop_.inputs());
    for (int& value : values) value = new_register();
    true_ = constant(Tensor::scalar(true));
    const std::vector<int> tested = compile(loop_.condition, values);
    const int exit = leave_unless(tested[0]);
    values.insert(values.end(), tested.begin() + 1, tested.end());
    const std::vector<int> next = compile(loop_.body, values);
    for (const int value : loop_.results) result_.results_.push_back(values[value]);
    drop_unused(exit, next);
    assign_variables(exit, next);
    emit(scalar::end_iteration, {});
    if (result_.code_.size() > kMaxInstructions) throw NotScalar();
    return std::move(result_);
  }

 private:
  struct Value {
    int data = -1;
    int is_alive = -1;
  };

  // An op that a later instruction may do again as a part of its own work, which saves a trip to memory.
  struct Binary {
    std::string_view op;
    DType dtype;
    int left;
    int right;
  };

  int new_register() {
    result_.initial_.emplace_back();
    return static_cast<int>(result_.initial_.size()) - 1;
  }

  int constant(const Tensor& value) {
    const int index = new_register();
    result_.initial_[index] = to_register(value);
    return index;
  }

  int emit(ScalarLoop::Handler handler, const SmallVector<int, 4>& in, simd::ElementLoop function = nullptr) {
    ScalarLoop::Instruction instruction = {
        handler, new_register(), {true_, true_, true_, true_}, function, origin_};
    std::ranges::copy(in, instruction.in.begin());
    return result_.code_.emplace_back(instruction).out;
  }

  const Binary* made_by(std::string_view op, int value) const {
    const auto found = binaries_.find(value);
    return found != binaries_.end() && found->second.op == op ? &found->second : nullptr;
  }

  int leave_unless(int condition) {
    const Binary* less = made_by("Less", condition);
    return less == nullptr ? emit(scalar::leave_unless, {condition})
                           : emit(scalar::leave_unless_less(less->dtype), {less->left, less->right});
  }

  int binary(ScalarLoop::Handler handler, const Binary& op) {
    const Binary* left = made_by("Mul", op.left);
    const Binary* right = made_by("Mul", op.right);
    if (op.op == "Add" || op.op == "AddV2") {
      if (left && right) {
        return emit(scalar::add_products(op.dtype), {left->left, left->right, right->left, right->right});
      }
      if (left) return emit(scalar::multiply_add(op.dtype), {left->left, left->right, op.right});
      if (right) return emit(scalar::multiply_add(op.dtype), {right->left, right->right, op.left});
    }
    const int out = emit(handler, {op.left, op.right});
    binaries_[out] = op;
    return out;
  }

  int both(int a, int b) {
    if (a == true_ || a == b) return b;
    return b == true_ ? a : emit(scalar::arithmetic("LogicalAnd", DType::kBool), {a, b});
  }

  // Returns the registers of the part's fetches.
  std::vector<int> compile(const PlanGraph& part, std::span<const int> feeds) {
    std::vector<std::array<Value, 2>> outputs(part.size());
    std::vector<int> is_alive(part.size(), true_);
    for (size_t i = 0; i < feeds.size(); ++i) outputs[part.feeds[i]][0] = {feeds[i], true_};
    for (int n = 0; n < part.size(); ++n) {
      const PlanNode& node = part.nodes[n];
      check(node);
      if (node.role == Role::kFeed) continue;
      origin_ = node.origin;
      SmallVector<Value, 3> inputs;
      for (const Output input : node.inputs) inputs.push_back(outputs[input.node][input.index]);
      if (node.is("Merge")) {
        outputs[n] = merge(inputs, node.outputs[0].dtype);
        is_alive[n] = outputs[n][0].is_alive;
        continue;
      }
      for (const Value& input : inputs) is_alive[n] = both(is_alive[n], input.is_alive);
      for (const int control : node.controls) is_alive[n] = both(is_alive[n], is_alive[control]);
      if (node.is("Switch")) {
        outputs[n] = {{{inputs[0].data, emit(scalar::and_not, {is_alive[n], inputs[1].data})},
                       {inputs[0].data, both(is_alive[n], inputs[1].data)}}};
      } else if (!node.is("NoOp")) {
        outputs[n][0] = {compute(part, node, inputs, is_alive[n]), is_alive[n]};
      }
    }
    std::vector<int> fetched;
    for (const Output fetch : part.fetches) {
      const Value value = outputs[fetch.node][fetch.index];
      origin_ = part.nodes[fetch.node].origin;
      if (value.is_alive != true_) emit(scalar::fail_unless, {value.is_alive});
      fetched.push_back(value.data);
    }
    return fetched;
  }

  void check(const PlanNode& node) const {
    const auto is_scalar = [](const ValueInfo& info) {
      return info.shape.rank() == 0 && scalar::holds(info.dtype);
    };
    const bool is_routing = node.is("Switch") || node.is("Merge") || node.is("NoOp");
    if (environment_.devices[node.device].gpu != nullptr || node.op->has(kStateful) ||
        (node.role == Role::kFeed && node.is_conditional) || !std::ranges::all_of(node.outputs, is_scalar) ||
        (node.outputs.size() != 1 && !is_routing)) {
      throw NotScalar();
    }
  }

  // The first input that is alive, and its number.
  std::array<Value, 2> merge(std::span<const Value> inputs, DType dtype) {
    const auto number = [&](size_t i) { return constant(Tensor::scalar(static_cast<int32_t>(i))); };
    Value merged = inputs.back();
    int index = number(inputs.size() - 1);
    for (size_t i = inputs.size() - 1; i-- > 0;) {
      const int chosen = inputs[i].is_alive;
      index = emit(scalar::select(DType::kInt32), {chosen, number(i), index});
      merged = {emit(scalar::select(dtype), {chosen, inputs[i].data, merged.data}),
                emit(scalar::arithmetic("LogicalOr", DType::kBool), {chosen, merged.is_alive})};
    }
    return {merged, {index, merged.is_alive}};
  }

  int compute(const PlanGraph& part, const PlanNode& node, std::span<const Value> inputs, int is_alive) {
    if (node.role == Role::kConstant) return constant(node.outputs[0].value);
    if (!node.is_static || inputs.empty()) throw NotScalar();
    SmallVector<int, 4> operands;
    for (const Value& input : inputs) operands.push_back(input.data);
    const DType dtype = part.info(node.inputs[0]).dtype;
    if (node.is("Identity") || node.is("LoopCond") || node.is("_Send") || node.is("_Recv"))
      return operands[0];
    if (node.is("Select") || node.is("SelectV2"))
      return emit(scalar::select(node.outputs[0].dtype), operands);
    if (node.is("Cast") && !node.attrs->get<bool>("Truncate"))
      return emit(scalar::cast(dtype, node.outputs[0].dtype), operands);
    if (const auto handler = scalar::arithmetic(node.op->name, dtype))
      return binary(handler, {node.op->name, dtype, operands[0], operands[1]});

    const bool takes_parameter = node.attrs->find("alpha") != nullptr ||
                                 node.attrs->find("tolerance") != nullptr || node.op->name.ends_with("Shift");
    static const std::vector<std::string_view> known = element_function_ops();
    if (takes_parameter || std::ranges::count(known, node.op->name) == 0) throw NotScalar();
    if (is_alive != true_) emit(scalar::skip_next_unless, {is_alive});
    return emit(scalar::call, operands, element_function(node.op->name, dtype).loop);
  }

  void drop_unused(int exit, std::span<const int> next) {
    std::vector<bool> is_used(result_.initial_.size());
    is_used[exit] = true;
    for (const int value : next) is_used[value] = true;
    for (const int value : result_.results_) is_used[value] = true;
    for (auto at = result_.code_.rbegin(); at != result_.code_.rend(); ++at) {
      if (at->run == scalar::call || at->run == scalar::skip_next_unless || at->run == scalar::fail_unless) {
        is_used[at->out] = true;
      }
      if (!is_used[at->out]) continue;
      for (const int value : at->in) is_used[value] = true;
    }
    std::erase_if(result_.code_, [&](const ScalarLoop::Instruction& each) { return !is_used[each.out]; });
  }

  // All at once. Where nothing needs a variable's old value any more, the new one is computed in its place.
  void assign_variables(int exit, std::vector<int> next) {
    auto& code = result_.code_;
    const auto body = std::ranges::find(code, exit, &ScalarLoop::Instruction::out) - code.begin();
    for (int i = 0; i < loop_.variables; ++i) {
      const int computed = next[i];
      const auto maker =
          std::ranges::find(code.begin() + body, code.end(), computed, &ScalarLoop::Instruction::out);
      const auto reads_old = [&](const ScalarLoop::Instruction& later) {
        return std::ranges::count(later.in, i) > 0;
      };
      if (computed < loop_.variables || maker == code.end() ||
          std::any_of(maker + 1, code.end(), reads_old) || std::ranges::count(next, i) > 0) {
        continue;
      }
      maker->out = i;
      for (auto later = maker + 1; later != code.end(); ++later) std::ranges::replace(later->in, computed, i);
      std::ranges::replace(next, computed, i);
    }
    const auto copy = [&](int i) { return emit(scalar::move(loop_.value(i).outputs[0].dtype), {next[i]}); };
    for (int i = 0; i < loop_.variables; ++i) {
      if (next[i] != i && next[i] < loop_.variables) next[i] = copy(i);
    }
    for (int i = 0; i < loop_.variables; ++i) {
      if (next[i] == i) continue;
      copy(i);
      code.back().out = i;
    }
  }

  const Loop& loop_;
  const Environment& environment_;
  ScalarLoop result_;
  std::unordered_map<int, Binary> binaries_;  // By the register of the result.
  int true_ = -1;
  const Node* origin_ = nullptr;
};

std::optional<ScalarLoop> ScalarLoop::compile(const Loop& loop, const Environment& environment) {
  try {
    return ScalarCompiler(loop, environment).run();
  } catch (const NotScalar&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // An op has no kernel for its dtype, which the steps will say if it runs.
  }
}

void ScalarLoop::run(const StepContext& step, std::vector<Register>& registers, RunControl& control) const {
  registers = initial_;
  for (int i = 0; i < step.num_inputs(); ++i) registers[i] = to_register(step.input_tensor(i));
  const size_t between_checks = kInstructionsBetweenChecks / code_.size();
  for (size_t until_check = between_checks; code_[0].run(code_.data(), registers.data());) {
    if (--until_check > 0) continue;
    control.check();
    until_check = between_checks;
  }
  for (int i = 0; i < std::ssize(results_); ++i) {
    Tensor& result = step.output_tensor(i);
    result = Tensor::borrow(result.dtype(), {}, &registers[results_[i]]).clone();
  }
}

}  // namespace tensorrill::core
