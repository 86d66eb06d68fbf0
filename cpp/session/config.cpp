#include "session/config.h"

#include "formats/wire.h"

namespace tensorrill::core {
namespace {

namespace config_field {
constexpr int kDeviceCount = 1, kIntraOpThreads = 2, kInterOpThreads = 5, kGpuOptions = 6, kSoftPlacement = 7,
              kLogPlacement = 8, kGraphOptions = 10, kTimeout = 11;
}
namespace graph_options_field {
constexpr int kOptimizerOptions = 3, kRewriteOptions = 10, kOptLevel = 3, kDisableMetaOptimizer = 19;
}
namespace gpu_options_field {
constexpr int kMemoryFraction = 1, kAllowGrowth = 4, kVisibleDevices = 5, kExperimental = 9,
              kVirtualDevices = 1, kUnifiedMemory = 2;
}
namespace run_options_field {
constexpr int kTraceLevel = 1, kTimeout = 2, kOutputPartitionGraphs = 5;
}

constexpr int kOptLevelL0 = -1;

bool allows_rewriting(std::string_view graph_options) {
  using namespace graph_options_field;
  return find_field(find_field(graph_options, kOptimizerOptions).bytes, kOptLevel).as_int32() !=
             kOptLevelL0 ||
         find_field(find_field(graph_options, kRewriteOptions).bytes, kDisableMetaOptimizer).bits == 0;
}

GpuOptions parse_gpu_options(std::string_view message) {
  using namespace gpu_options_field;
  const std::string_view experimental = find_field(message, kExperimental).bytes;
  return {.memory_fraction = std::bit_cast<double>(find_field(message, kMemoryFraction).bits),
          .allow_growth = find_field(message, kAllowGrowth).bits != 0,
          .visible_device_list = std::string(find_field(message, kVisibleDevices).bytes),
          .has_virtual_devices = find_field(experimental, kVirtualDevices).number != 0,
          .uses_unified_memory = find_field(experimental, kUnifiedMemory).bits != 0};
}

}  // namespace

SessionConfig SessionConfig::parse(std::string_view config_proto) {
  using namespace config_field;
  SessionConfig config;
  for_each_field(config_proto, [&](const Field& field) {
    switch (field.number) {
      case kDeviceCount:
        config.device_count[std::string(find_field(field.bytes, 1).bytes)] =
            find_field(field.bytes, 2).as_int32();
        break;
      case kIntraOpThreads: config.intra_op_parallelism_threads = field.as_int32(); break;
      case kInterOpThreads: config.inter_op_parallelism_threads = field.as_int32(); break;
      case kGpuOptions: config.gpu_options = parse_gpu_options(field.bytes); break;
      case kSoftPlacement: config.allow_soft_placement = field.bits != 0; break;
      case kLogPlacement: config.log_device_placement = field.bits != 0; break;
      case kGraphOptions: config.rewrite_graph = allows_rewriting(field.bytes); break;
      case kTimeout: config.operation_timeout_in_ms = field.as_int(); break;
      default: break;
    }
  });
  return config;
}

RunOptions RunOptions::parse(std::string_view run_options) {
  using namespace run_options_field;
  return {.timeout_in_ms = find_field(run_options, kTimeout).as_int(),
          .trace = find_field(run_options, kTraceLevel).bits != 0,
          .output_partition_graphs = find_field(run_options, kOutputPartitionGraphs).bits != 0};
}

}  // namespace tensorrill::core
