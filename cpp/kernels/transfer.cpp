#include "kernels/transfer.h"

#include <cstring>

#include "device/device.h"
#include "device/gpu.h"
#include "device/gpu_library.h"

namespace tensorrill::core {
namespace {

// A handle is the host's pointer wherever its variable lives.
Gpu* gpu_holding(const Device& device, DType dtype) { return is_plain(dtype) ? device.gpu : nullptr; }

Step prepare_send(PrepareContext& c) {
  Gpu* gpu = gpu_holding(c.device(), c.input_dtype(0));
  if (gpu == nullptr) return prepare_view(c);
  c.provide_output(0);
  return [gpu](const StepContext& s) { s.output_tensor(0) = gpu->start_download(s.input_tensor(0)); };
}

Step prepare_receive(PrepareContext& c) {
  Gpu* from = gpu_holding(c.source_device(), c.input_dtype(0));
  Gpu* to = gpu_holding(c.device(), c.input_dtype(0));
  if (from == nullptr && to == nullptr) return prepare_view(c);
  return [from, to, all = find_gpus().gpus](const StepContext& s) {
    if (from != nullptr) {
      for (Gpu* gpu : all) gpu->submit();  // So that the others work while this one is awaited.
      from->synchronize();
    }
    const size_t bytes = s.input_tensor(0).bytes();
    if (to != nullptr) return to->upload(s.input(0), s.output(0), bytes, s.threads());
    s.parallel_for(static_cast<int64_t>(bytes), Cost::per_item(0.125), [&](int64_t begin, int64_t end) {
      std::memcpy(s.output(0) + begin, s.input(0) + begin, end - begin);
    });
  };
}

}  // namespace

void add_transfer_kernels(KernelTable& table) {
  table.add("_Send", prepare_send);
  table.add("_Recv", prepare_receive);
}

}  // namespace tensorrill::core
