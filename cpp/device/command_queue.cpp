#include "device/command_queue.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace tensorrill::core {
namespace {

constexpr size_t kMaxBatchCommands = 1024;
// Launching a graph costs about as much as launching this many kernels.
constexpr size_t kMinGraphCommands = 3;
constexpr size_t kMaxSeenBatches = 128;

void launch_each(gpu::Backend& backend, const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    if (!command.work) {
      backend.copy(command.arrays[0], command.arrays[1], command.bytes);
      continue;
    }
    try {
      command.work->routine->launch(command.arrays);
    } catch (const Error& error) {
      fail(error.code(), "{}, when launching {}", error.message(), command.work->label);
    }
  }
}

}  // namespace

bool CommandQueue::push(Command command) {
  pending_.push_back(std::move(command));
  return pending_.size() >= kMaxBatchCommands;
}

void CommandQueue::submit(gpu::Backend& backend) {
  const struct Clear {
    std::vector<Command>& commands;
    ~Clear() { commands.clear(); }
  } clear{pending_};
  if (pending_.size() < kMinGraphCommands) return launch_each(backend, pending_);

  const auto found = std::ranges::find(seen_, pending_, &Batch::commands);
  if (found == seen_.end()) {
    launch_each(backend, pending_);
    seen_.push_front({pending_});
    if (seen_.size() > kMaxSeenBatches) seen_.pop_back();
    return;
  }
  seen_.splice(seen_.begin(), seen_, found);
  if (!std::exchange(found->was_captured, true)) {
    try {
      found->graph = backend.capture([&] { launch_each(backend, pending_); });
    } catch (const Error&) {
      // A library refused capture. If the fault is another, launching meets it again.
      found->graph = nullptr;
    }
  }
  found->graph ? found->graph->launch({}) : launch_each(backend, pending_);
}

}  // namespace tensorrill::core
