#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/small_vector.h"
#include "gpu/backend.h"

namespace tensorrill::core {

// A routine, with the words that name its node in an error.
struct NamedRoutine {
  std::unique_ptr<gpu::Routine> routine;
  std::string label;
};

// A routine with its arrays, or else a copy of `bytes` from the first array to the second.
struct Command {
  std::shared_ptr<const NamedRoutine> work;
  SmallVector<void*, 8> arrays;
  size_t bytes = 0;

  bool operator==(const Command&) const = default;
};

// Collects commands and submits them in batches. A batch that equals an earlier one, address for address, is
// captured as a CUDA graph and from then on replayed by one launch. Since the steps still run on the host and
// only their commands are compared, a replay is right whatever branches, shapes and variables do.
class CommandQueue {
 public:
  // True once the batch is long enough for the GPU to start on it.
  bool push(Command command);
  // If a launch fails, the commands after it are dropped.
  void submit(gpu::Backend& backend);
  // Graphs may not outlive the memory that they use.
  void forget_graphs() { seen_.clear(); }

 private:
  struct Batch {
    std::vector<Command> commands;
    std::unique_ptr<gpu::Routine> graph = {};
    bool was_captured = false;  // Or at least tried.
  };

  std::vector<Command> pending_;
  std::list<Batch> seen_;  // The latest first.
};

}  // namespace tensorrill::core
