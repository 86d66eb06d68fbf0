#include "device/resource.h"

#include <mutex>

namespace tensorrill::core {

Resource& ResourceStore::find_or_create(const std::string& key,
                                        FunctionRef<std::unique_ptr<Resource>()> make) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Resource>& resource = resources_[key];
  if (!resource) resource = make();
  return *resource;
}

}  // namespace tensorrill::core
