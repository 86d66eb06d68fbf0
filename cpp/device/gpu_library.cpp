#include "device/gpu_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "device/gpu.h"

namespace tensorrill::core {
namespace {

constexpr std::string_view kFileName = "libtensorrill_cuda.so";

void* load(const char* path, std::string_view what) {
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(Code::kNotFound, "{} could not be loaded: {}", what, dlerror());
  return handle;
}

std::string library_path() {
  if (const char* chosen = std::getenv("TENSORRILL_GPU_LIBRARY"); chosen != nullptr && *chosen != 0)
    return chosen;
  Dl_info self{};
  dladdr(kFileName.data(), &self);
  std::string folder = self.dli_fname;
  folder.erase(folder.rfind('/') + 1);
  std::string path = folder + std::string(kFileName);
  if (access(path.c_str(), F_OK) != 0)
    path.insert(folder.size(), "lib/");  // As seen from Python's extension.
  if (access(path.c_str(), F_OK) != 0) fail(Code::kNotFound, "tensorrill was built without TENSORRILL_CUDA");
  // First, because mapping cuBLAS and cuDNN would slow the start for nothing.
  load("libcuda.so.1", "NVIDIA's driver");
  return path;
}

std::vector<Gpu*> open_gpus() {
  const std::string path = library_path();
  const auto entry = reinterpret_cast<decltype(&tensorrill_gpu_library)>(
      dlsym(load(path.c_str(), "the CUDA library"), "tensorrill_gpu_library"));
  gpu::Library* library = entry != nullptr ? entry(gpu::kInterfaceVersion) : nullptr;
  if (library == nullptr) fail(Code::kNotFound, "{} is not the CUDA library of this tensorrill", path);
  std::vector<Gpu*> gpus;
  for (const gpu::Properties& properties : library->list()) gpus.push_back(new Gpu(*library, properties));
  return gpus;
}

}  // namespace

FoundGpus find_gpus() {
  static const uint32_t generation = fork_generation();
  static const FoundGpus* const found = [] {
    try {
      return new FoundGpus{open_gpus(), {}};
    } catch (const Error& error) {
      return new FoundGpus{{}, error.message()};
    }
  }();
  if (generation == fork_generation() || found->gpus.empty()) return *found;
  return {{}, "CUDA was started before this process was forked"};
}

}  // namespace tensorrill::core
