#include "runtime/memory.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

// Only the most recently freed blocks are considered, which keeps planning linear.
constexpr size_t kSearchDepth = 48;
// Beyond any machine, yet far from overflowing when added up.
constexpr size_t kImpossibleBytes = size_t{1} << 46;

using StepList = SmallVector<int, 2>;

size_t bytes_of(const Slot& slot) {
  return std::min<size_t>(slot.info->shape.size(), kImpossibleBytes) * size_of(slot.info->dtype);
}

// For each slot, the last step of each task that touches it, in running order. A view counts as a use of its
// root only if that is in the arena: any other root is kept alive by the view's reference.
std::vector<StepList> find_last_uses(const Program& program, const Clusters& clusters) {
  std::vector<StepList> uses(program.slots.size());
  const auto note = [&](int slot, int step) {
    if (program.is_fixed(program.slots[slot])) slot = program.slots[slot].root;
    if (program.slots[slot].storage == Storage::kConstant) return;
    StepList& steps = uses[slot];
    if (!steps.empty() && clusters.precedes(steps.back(), step)) steps.pop_back();
    steps.push_back(step);
  };
  for (int n = 0; n < std::ssize(program.steps); ++n) {
    const ProgramStep& step = program.steps[n];
    for (const int slot : step.inputs) note(slot, n);
    for (size_t i = 0; i < program.outputs_of(n).size(); ++i)
      note(step.first_output + static_cast<int>(i), n);
  }
  return uses;
}

class ArenaPlanner {
 public:
  ArenaPlanner(Program& program, const Clusters& clusters, const std::vector<StepList>& last_uses)
      : program_(program), clusters_(clusters), last_uses_(last_uses), block_of_(program.slots.size(), -1) {}

  void run() {
    program_.arena_bytes.resize(program_.gpus.empty() ? 1 : program_.environment.devices.size());
    std::vector<int> scratch_blocks(program_.steps.size(), -1);
    for (int n = 0; n < std::ssize(program_.steps); ++n) {
      const ProgramStep& step = program_.steps[n];
      const int end = step.first_output + static_cast<int>(program_.outputs_of(n).size());
      for (int slot = step.first_output; slot < end; ++slot) {
        if (program_.slots[slot].storage != Storage::kArena) continue;
        const int overwritten = slot == step.first_output ? take_input_block(n) : -1;
        block_of_[slot] = overwritten >= 0 ? overwritten : take(bytes_of(program_.slots[slot]), n);
        blocks_[block_of_[slot]].owner = slot;
      }
      if (step.kernel.scratch_bytes > 0) {
        scratch_blocks[n] = take(std::min(step.kernel.scratch_bytes, kImpossibleBytes), n);
        give_back(scratch_blocks[n], {n});
      }
      for (const int slot : step.inputs) give_back_if_last(program_.slots[slot].root, n);
      for (int slot = step.first_output; slot < end; ++slot) give_back_if_last(slot, n);
    }

    for (Block& block : blocks_) {
      block.offset = program_.arena_bytes[block.memory];
      program_.arena_bytes[block.memory] = std::min(block.offset + align_up(block.bytes), kImpossibleBytes);
    }
    for (size_t slot = 0; slot < block_of_.size(); ++slot) {
      if (block_of_[slot] >= 0) program_.slots[slot].offset = blocks_[block_of_[slot]].offset;
    }
    for (size_t n = 0; n < scratch_blocks.size(); ++n) {
      if (scratch_blocks[n] >= 0) program_.steps[n].scratch_offset = blocks_[scratch_blocks[n]].offset;
    }
  }

 private:
  struct Block {
    size_t bytes = 0;
    int memory = 0;
    size_t offset = 0;
    int owner = -1;
    StepList last_users = {};  // Once it is free.
  };

  bool all_precede(const StepList& steps, int step) const {
    return std::ranges::all_of(
        steps, [&](int earlier) { return earlier <= step && clusters_.precedes(earlier, step); });
  }

  int take_input_block(int n) const {
    if (!program_.environment.reuse_memory) return -1;
    const ProgramStep& step = program_.steps[n];
    const size_t bytes = bytes_of(program_.slots[step.first_output]);
    for (const int input : step.kernel.overwritable_inputs) {
      const int slot = step.inputs[input];
      const int root = program_.slots[slot].root;
      // Another input that looks into the same elements may read them in another pattern.
      const auto is_other_view = [&](int other) {
        return other != slot && program_.slots[other].root == root;
      };
      if (block_of_[root] >= 0 && program_.slots[root].memory == program_.memory_of(n) &&
          bytes_of(program_.slots[slot]) == bytes && bytes_of(program_.slots[root]) == bytes &&
          all_precede(last_uses_[root], n) && std::ranges::none_of(step.inputs, is_other_view) &&
          overwrites_every_use(step, slot)) {
        return block_of_[root];
      }
    }
    return -1;
  }

  static bool overwrites_every_use(const ProgramStep& step, int slot) {
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      if (step.inputs[i] == slot && !step.kernel.overwritable_inputs.contains(i)) return false;
    }
    return true;
  }

  // The smallest free block that is large enough, else the largest, which then grows. Among equals the one
  // freed last wins, as it is likeliest to be in the cache.
  int take(size_t bytes, int step) {
    const int memory = program_.memory_of(step);
    auto best = free_.end();
    const auto is_better = [&](size_t size, size_t than) {
      return than < bytes ? size >= than : size >= bytes && size <= than;
    };
    for (auto it = free_.end() - static_cast<ptrdiff_t>(std::min(free_.size(), kSearchDepth));
         it != free_.end(); ++it) {
      if (blocks_[*it].memory != memory || !all_precede(blocks_[*it].last_users, step)) continue;
      if (best == free_.end() || is_better(blocks_[*it].bytes, blocks_[*best].bytes)) best = it;
    }
    if (best == free_.end()) {
      blocks_.push_back({.bytes = bytes, .memory = memory});
      return static_cast<int>(blocks_.size()) - 1;
    }
    const int block = *best;
    free_.erase(best);
    blocks_[block].bytes = std::max(blocks_[block].bytes, bytes);
    return block;
  }

  void give_back(int block, StepList users) {
    blocks_[block].owner = -1;
    blocks_[block].last_users = std::move(users);
    if (program_.environment.reuse_memory) free_.push_back(block);
  }

  void give_back_if_last(int slot, int step) {
    const int block = block_of_[slot];
    if (block >= 0 && blocks_[block].owner == slot && last_uses_[slot].back() == step)
      give_back(block, last_uses_[slot]);
  }

  Program& program_;
  const Clusters& clusters_;
  const std::vector<StepList>& last_uses_;
  std::vector<int> block_of_;
  std::vector<Block> blocks_;
  std::vector<int> free_;
};

}  // namespace

void plan_memory(Program& program, const Clusters& clusters) {
  std::vector<StepList> last_uses = find_last_uses(program, clusters);
  ArenaPlanner(program, clusters, last_uses).run();
  for (const int slot : program.fetch_slots) last_uses[slot].clear();
  for (int index = 0; index < std::ssize(program.slots); ++index) {
    Slot& slot = program.slots[index];
    if (program.is_fixed(slot) || slot.storage == Storage::kFeed || slot.is_kept) continue;
    slot.releases = static_cast<int>(last_uses[index].size());
    for (const int step : last_uses[index]) program.steps[step].releases.push_back(index);
  }
}

}  // namespace tensorrill::core
