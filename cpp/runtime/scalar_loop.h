#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "passes/plan_graph.h"
#include "runtime/run_control.h"
#include "simd/vector_routines.h"

namespace tensorrill::core {

inline constexpr std::string_view kDeadLoopValue =
    "A loop needs this value to go on, but it lies in a branch that was not taken";

// A loop that only does arithmetic on scalars, perhaps with branches, as a list of instructions on registers.
// An op costs a few cycles here, where a step costs about fifty.
class ScalarLoop {
 public:
  struct alignas(8) Register {
    std::array<std::byte, 8> bytes{};
  };

  struct Instruction;
  // Does its work and then calls the next instruction. The result says whether the loop goes on.
  using Handler = bool (*)(const Instruction*, Register*);

  struct Instruction {
    Handler run = nullptr;
    int out = 0;
    std::array<int, 4> in = {};
    simd::ElementLoop function = nullptr;  // For an op without a handler of its own.
    const Node* origin = nullptr;
  };

  // Nothing if the loop does anything else. `Propagator` must have visited it.
  static std::optional<ScalarLoop> compile(const Loop& loop, const Environment& environment);

  // `registers` is only room to work in.
  void run(const StepContext& step, std::vector<Register>& registers, RunControl& control) const;

 private:
  friend class ScalarCompiler;

  std::vector<Instruction> code_;  // One iteration.
  std::vector<Register> initial_;  // The node's inputs come first.
  std::vector<int> results_;
};

}  // namespace tensorrill::core
