#include "runtime/scheduler.h"

#include <algorithm>
#include <exception>
#include <mutex>

#include "base/thread_pool.h"

namespace tensorrill::core {
namespace {

constexpr int kNoTask = -1;

class Scheduler final : public Job {
 public:
  Scheduler(Frame& frame, RunControl& control)
      : Job(/*brief=*/false),
        frame_(frame),
        control_(control),
        tasks_(frame.program().tasks),
        max_helpers_(frame.program().environment.inter_op_threads - 1),
        finished_predecessors_(frame.queues().finished_predecessors),
        unfinished_(static_cast<int>(tasks_.size())),
        ready_(frame.queues().ready) {
    for (std::atomic<int>& count : finished_predecessors_) count.store(0, std::memory_order_relaxed);
    for (std::vector<int>& queue : ready_) queue.reserve(tasks_.size());
  }

  void run() {
    int first = kNoTask;
    for (int task = static_cast<int>(tasks_.size()) - 1; task >= 0; --task) {
      if (tasks_[task].in_degree == 0) keep_or_push(task, first);
    }
    work(first, /*is_helper=*/false);
    while (!is_over()) {
      if (!help_until([&] { return ready_count_ > 0 || is_over(); }, RunControl::kPollMs)) {
        guarded([&] { control_.check(); });
      }
      work(kNoTask, /*is_helper=*/false);
    }
    dismiss();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  bool is_over() const { return unfinished_ == 0 || failed_; }

  void help() noexcept override { work(kNoTask, /*is_helper=*/true); }

  void work(int task, bool is_helper) noexcept {
    for (int device = 0; task != kNoTask || (task = pop(device, is_helper)) != kNoTask;) {
      const Task& running = tasks_[std::exchange(task, kNoTask)];
      device = running.device;
      guarded([&] { frame_.run_task(running, control_); });
      if (failed_) return;
      // One successor stays on this thread, whose cache holds its input.
      for (auto next = running.successors.rbegin(); next != running.successors.rend(); ++next) {
        if (++finished_predecessors_[*next] == tasks_[*next].in_degree) keep_or_push(*next, task);
      }
      if (--unfinished_ == 0) wake_waiters();
    }
  }

  // Keeps `task`, and offers the one kept before to other threads.
  void keep_or_push(int task, int& kept) {
    const int offered = std::exchange(kept, task);
    if (offered == kNoTask) return;
    const std::lock_guard lock(mutex_);
    if (failed_) return;  // The caller may be leaving, and must not find a new invitation open.
    ready_[tasks_[offered].device].push_back(offered);
    ++ready_count_;
    if (helpers_ < max_helpers_) {
      ++helpers_;
      invite(1, max_helpers_);
    }
    wake_waiters();
  }

  // Prefers the device that this thread worked for last, and the task that became ready last.
  int pop(int device, bool is_helper) {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < ready_.size() && !failed_; ++i) {
      std::vector<int>& queue = ready_[(device + i) % ready_.size()];
      if (queue.empty()) continue;
      const int task = queue.back();
      queue.pop_back();
      --ready_count_;
      return task;
    }
    if (is_helper) --helpers_;  // It goes back to the pool, where it can join a kernel's loop.
    return kNoTask;
  }

  void guarded(FunctionRef<void()> action) noexcept {
    try {
      action();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failed_) error_ = std::current_exception();
      failed_ = true;
      control_.abandon();
      wake_waiters();
    }
  }

  Frame& frame_;
  RunControl& control_;
  const std::vector<Task>& tasks_;
  const int max_helpers_;
  std::vector<std::atomic<int>>& finished_predecessors_;
  std::atomic<int> unfinished_;
  std::atomic<int> ready_count_{0};
  std::atomic<bool> failed_{false};

  Mutex mutex_;  // Guards the rest.
  std::vector<std::vector<int>>& ready_;
  int helpers_ = 0;  // Invited or working.
  std::exception_ptr error_;
};

}  // namespace

void run_tasks(Frame& frame, RunControl& control) {
  const std::vector<Task>& tasks = frame.program().tasks;
  if (tasks.size() == 1) return frame.run_task(tasks[0], control);
  Scheduler(frame, control).run();
}

}  // namespace tensorrill::core
