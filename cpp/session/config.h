#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tensorrill::core {

struct GpuOptions {
  double memory_fraction = 0;
  bool allow_growth = false;
  std::string visible_device_list;
  // Refused, if there is a GPU.
  bool has_virtual_devices = false;
  bool uses_unified_memory = false;
};

// The settings of TensorFlow's `ConfigProto` that the core acts on.
struct SessionConfig {
  std::map<std::string, int> device_count;
  // 0 means one per available processor. A negative inter-op count runs all steps on the calling thread.
  int intra_op_parallelism_threads = 0;
  int inter_op_parallelism_threads = 0;
  GpuOptions gpu_options;
  bool allow_soft_placement = false;
  bool log_device_placement = false;
  int64_t operation_timeout_in_ms = 0;
  // Off when a ConfigProto disables both of TensorFlow's optimizers: every op then keeps its name and place.
  bool rewrite_graph = true;
  // No rewriting, no shared memory and one thread: what tests compare the optimised path with.
  bool reference_mode = false;

  static SessionConfig parse(std::string_view config_proto);
};

struct RunOptions {
  int64_t timeout_in_ms = 0;
  bool trace = false;
  bool output_partition_graphs = false;

  static RunOptions parse(std::string_view run_options);
};

}  // namespace tensorrill::core
