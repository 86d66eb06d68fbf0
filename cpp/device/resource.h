#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "base/text.h"

namespace tensorrill::core {

// State that outlives a run: a variable, a random counter. Concurrent runs share it.
class Resource {
 public:
  virtual ~Resource() = default;

  // The device on which the resource was first placed, which becomes `device` if there was none.
  int pin_to_device(int device) {
    int earlier = -1;
    return device_.compare_exchange_strong(earlier, device) ? device : earlier;
  }

 private:
  std::atomic<int> device_{-1};
};

// A session's state. A resource lives as long as the store, so plans hold plain pointers.
class ResourceStore {
 public:
  Resource& find_or_create(const std::string& key, FunctionRef<std::unique_ptr<Resource>()> make);

 private:
  Mutex mutex_;
  TextMap<std::unique_ptr<Resource>> resources_;
};

}  // namespace tensorrill::core
