// All that the core asks of the CUDA library, which it loads on demand. The library knows nothing of graphs
// or ops: it turns a description of some work on arrays into a routine that launches it. Failures throw
// `Error`.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/function_ref.h"
#include "gpu/descriptions.h"

namespace tensorrill::core::gpu {

class Routine {
 public:
  virtual ~Routine() = default;
  // Queues the work on the GPU's one stream. The description says what the arrays are; if the routine asks
  // for a workspace, that comes last. This may run under stream capture, so it neither allocates nor waits,
  // and what it queues depends on nothing but the addresses.
  virtual void launch(std::span<void* const> arrays) const = 0;
  virtual size_t workspace_bytes() const { return 0; }
};

// One GPU. Calls come from any thread, but one at a time; only a routine's destructor may run at any time.
class Backend {
 public:
  virtual ~Backend() = default;
  // Makes this the calling thread's current GPU. It precedes each series of the other calls.
  virtual void activate() = 0;

  virtual size_t free_bytes() = 0;
  // Null if there is no room. Pinned memory is the host's.
  virtual void* allocate(size_t bytes, bool pinned) = 0;
  virtual void release(void* block, bool pinned) = 0;

  virtual std::unique_ptr<Routine> make(const Description& description) = 0;
  // Queues a copy. Each side is this GPU's memory or pinned memory.
  virtual void copy(const void* from, void* to, size_t bytes) = 0;
  // What `queue_work` queues, not run but turned into one routine that takes no arrays.
  virtual std::unique_ptr<Routine> capture(FunctionRef<void()> queue_work) = 0;
  virtual void synchronize() = 0;
};

struct Properties {
  int index = 0;  // CUDA's.
  std::string name;
  size_t total_bytes = 0;
  int major = 0;  // The compute capability.
  int minor = 0;
};

class Library {
 public:
  // At least one GPU, on which it claims nothing yet. Otherwise it fails with the reason, such as no driver.
  virtual std::vector<Properties> list() = 0;
  virtual std::unique_ptr<Backend> open(int index) = 0;

 protected:
  ~Library() = default;
};

// Tells a library that was built from other sources.
inline constexpr size_t kInterfaceVersion =
    1'000'000 * std::variant_size_v<Description> + sizeof(Description);

}  // namespace tensorrill::core::gpu

// The library's only export. Null if `interface_version` is not its own.
extern "C" [[gnu::visibility("default")]] tensorrill::core::gpu::Library* tensorrill_gpu_library(
    size_t interface_version);
