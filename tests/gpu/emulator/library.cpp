// The library's entry. It wraps the real one, whose name the build changes, to check each routine's arrays:
// an emulated kernel could read the host's memory, or another GPU's, as well as its own.

#include "base/allocator.h"
#include "gpu/backend.h"
#include "machine.h"

namespace emulator {
namespace {

using namespace tensorrill::core;
using namespace tensorrill::core::gpu;

class CheckedRoutine final : public Routine {
 public:
  explicit CheckedRoutine(std::unique_ptr<Routine> real) : real_(std::move(real)) {}

  size_t workspace_bytes() const override { return real_->workspace_bytes(); }

  void launch(std::span<void* const> arrays) const override {
    const Call call(__func__);
    for (const void* array : arrays) {
      require(is_on_current_device(array, 0), "arrays are in this GPU's memory");
      require(reinterpret_cast<uintptr_t>(array) % kAlignment == 0, "arrays are aligned");
    }
    real_->launch(arrays);
  }

 private:
  std::unique_ptr<Routine> real_;
};

class CheckedBackend final : public Backend {
 public:
  explicit CheckedBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {}

  std::unique_ptr<Routine> make(const Description& description) override {
    return std::make_unique<CheckedRoutine>(real_->make(description));
  }

  void activate() override { real_->activate(); }
  size_t free_bytes() override { return real_->free_bytes(); }
  void* allocate(size_t bytes, bool pinned) override { return real_->allocate(bytes, pinned); }
  void release(void* block, bool pinned) override { real_->release(block, pinned); }
  void copy(const void* from, void* to, size_t bytes) override { real_->copy(from, to, bytes); }
  std::unique_ptr<Routine> capture(FunctionRef<void()> work) override { return real_->capture(work); }
  void synchronize() override { real_->synchronize(); }

 private:
  std::unique_ptr<Backend> real_;
};

class CheckedLibrary final : public Library {
 public:
  explicit CheckedLibrary(Library& real) : real_(real) {}

  std::vector<Properties> list() override { return real_.list(); }
  std::unique_ptr<Backend> open(int index) override {
    return std::make_unique<CheckedBackend>(real_.open(index));
  }

 private:
  Library& real_;
};

}  // namespace

extern "C" Library* unchecked_gpu_library(size_t interface_version);

}  // namespace emulator

tensorrill::core::gpu::Library* tensorrill_gpu_library(size_t interface_version) {
  tensorrill::core::gpu::Library* real = emulator::unchecked_gpu_library(interface_version);
  return real != nullptr ? new emulator::CheckedLibrary(*real) : nullptr;
}
