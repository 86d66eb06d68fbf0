#include "session/plan_cache.h"

#include <mutex>

namespace tensorrill::core {
namespace {

constexpr size_t kMaxPlans = 512;

}  // namespace

size_t PlanCache::Hash::operator()(const Request& request) const {
  size_t hash = request.done.size();
  const auto mix = [&](size_t number) { hash = (hash ^ number) * 0x100000001b3; };
  for (const Output feed : request.feeds) mix(size_t{3} * feed.node + feed.index);
  for (const Output fetch : request.fetches) mix(size_t{5} * fetch.node + fetch.index);
  for (const int target : request.targets) mix(target);
  return hash;
}

std::shared_ptr<Plan> PlanCache::find(const Request& request, uint64_t edits) {
  const std::lock_guard lock(mutex_);
  if (edits > edits_) {
    entries_.clear();
    uses_.clear();
    edits_ = edits;
  }
  const auto found = entries_.find(request);
  if (found == entries_.end()) return nullptr;
  uses_.splice(uses_.begin(), uses_, found->second.use);
  return found->second.plan;
}

void PlanCache::insert(const Request& request, uint64_t edits, std::shared_ptr<Plan> plan) {
  const std::lock_guard lock(mutex_);
  if (edits != edits_) return;
  const auto [entry, is_new] = entries_.try_emplace(request);
  if (!is_new) return;
  uses_.push_front(&entry->first);
  entry->second = {std::move(plan), uses_.begin()};
  if (entries_.size() > kMaxPlans) {
    entries_.erase(entries_.find(*uses_.back()));
    uses_.pop_back();
  }
}

}  // namespace tensorrill::core
