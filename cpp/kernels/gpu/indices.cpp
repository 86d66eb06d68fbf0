#include "kernels/gpu/indices.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

constexpr size_t kIndicesPerRoute = sizeof(gpu::Route) / sizeof(int64_t);

}  // namespace

UploadedIndices::UploadedIndices(const PrepareContext& c, ScratchPlan<>& scratch, int input)
    : gpu_(&gpu_of(c)),
      bytes_(index_scratch_bytes(c.input_shape(input))),
      offset_(scratch.reserve(kIndicesPerRoute * bytes_)) {}

const void* UploadedIndices::upload(const StepContext& s, Read read) const {
  const std::span<int64_t> indices = read(s.with_scratch(thread_scratch(bytes_)));
  gpu_->upload(indices.data(), s.scratch() + offset_, indices.size_bytes());
  return s.scratch() + offset_;
}

const void* UploadedIndices::upload_routes(const StepContext& s, Read read) const {
  std::byte* room = thread_scratch((1 + kIndicesPerRoute) * bytes_);
  const std::span<int64_t> indices = read(s.with_scratch(room));
  const std::span routes(reinterpret_cast<gpu::Route*>(room + bytes_), indices.size());
  for (int64_t i = 0; i < std::ssize(indices); ++i) routes[i] = {.to = indices[i], .from = i};
  std::ranges::sort(routes);
  gpu_->upload(routes.data(), s.scratch() + offset_, routes.size_bytes());
  return s.scratch() + offset_;
}

}  // namespace tensorrill::core
