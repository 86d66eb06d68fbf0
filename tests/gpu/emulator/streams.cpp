// Streams and graphs: lists of work that is done as late as CUDA allows.

#include <cstring>
#include <list>
#include <utility>
#include <vector>

#include "machine.h"

using Work = std::vector<std::function<void()>>;

struct CUstream_st {
  int device;
  Work queued = {};
};

struct CUgraph_st {
  cudaStream_t stream;
  Work work = {};
};

struct CUgraphExec_st {
  Work work;
};

namespace emulator {
namespace {

std::list<CUstream_st>& streams = *new std::list<CUstream_st>;
thread_local cudaGraph_t capture = nullptr;

void finish(CUstream_st& stream) {
  require(!is_capturing(), "nothing waits under capture");
  if (stream.queued.empty()) return;
  set_device_memory_accessible(true);
  for (const auto& work : std::exchange(stream.queued, {})) work();
  set_device_memory_accessible(false);
}

}  // namespace

bool is_capturing() { return capture != nullptr; }

void enqueue(cudaStream_t stream, std::function<void()> work) {
  require(stream != nullptr && stream->device == current_device(),
          "work goes to a stream of the current GPU");
  require(!is_capturing() || capture->stream == stream, "a capture keeps to its stream");
  (is_capturing() ? capture->work : stream->queued).push_back(std::move(work));
}

void finish_all_streams() {
  for (CUstream_st& stream : streams) {
    if (stream.device == current_device()) finish(stream);
  }
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const Call call(__func__);
  *stream = &streams.emplace_back(CUstream_st{current_device()});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const Call call(__func__);
  finish(*stream);
  return call.fails() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, int /*kind*/, cudaStream_t stream) {
  const Call call(__func__);
  for (const void* side : {from, static_cast<const void*>(to)}) {
    require(is_on_current_device(side, bytes) || is_pinned(side, bytes),
            "copies are of device or pinned memory");
  }
  if (call.fails()) return cudaErrorUnknown;
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int /*mode*/) {
  const Call call(__func__);
  require(!is_capturing(), "captures do not nest");
  capture = new CUgraph_st{stream};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  const Call call(__func__);
  *graph = std::exchange(capture, nullptr);
  if (!call.fails()) return cudaSuccess;
  delete std::exchange(*graph, nullptr);
  return cudaErrorUnknown;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph, unsigned /*flags*/) {
  const Call call(__func__);
  if (call.fails()) return cudaErrorMemoryAllocation;
  *instance = new CUgraphExec_st{graph->work};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  const Call call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  for (const auto& work : instance->work) enqueue(stream, work);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  delete instance;
  return cudaSuccess;
}
