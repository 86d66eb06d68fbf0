#pragma once

#include "kernels/cpu/indices.h"
#include "kernels/gpu/launcher.h"

namespace tensorrill::core {

// Brings an input of indices into the step's scratch, once the host has checked them.
class UploadedIndices {
 public:
  // Calls one of the functions of kernels/cpu/indices.h.
  using Read = FunctionRef<std::span<int64_t>(const StepContext&)>;

  UploadedIndices(const PrepareContext& c, ScratchPlan<>& scratch, int input);

  const void* upload(const StepContext& s, Read read) const;
  // As sorted `gpu::Route`s, from each index's position to its value.
  const void* upload_routes(const StepContext& s, Read read) const;

 private:
  Gpu* gpu_;
  size_t bytes_;
  size_t offset_;
};

}  // namespace tensorrill::core
