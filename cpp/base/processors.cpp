#include <sched.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "base/thread_pool.h"

namespace tensorrill::core {
namespace {

constexpr int kNoLimit = std::numeric_limits<int>::max();

int quota_in_processors(std::istream& quota_text, std::istream& period_text) {
  int64_t quota = 0;
  int64_t period = 0;
  // No quota is spelled "max" or -1.
  if (!(quota_text >> quota) || !(period_text >> period) || quota <= 0 || period <= 0) return kNoLimit;
  return static_cast<int>(std::min<int64_t>((quota + period - 1) / period, kNoLimit));
}

int cgroup_limit() {
  std::ifstream quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  int limit = quota_in_processors(quota, period);

  // In version 2, our own group and each group above it may set a quota.
  std::string group;
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  for (;; group.erase(group.rfind('/'))) {
    std::ifstream both("/sys/fs/cgroup" + group + "/cpu.max");
    limit = std::min(limit, quota_in_processors(both, both));
    if (group.empty()) return limit;
  }
}

int affinity_count() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int available_processors() {
  static const int quota = cgroup_limit();
  return std::max(1, std::min(affinity_count(), quota));
}

}  // namespace tensorrill::core
