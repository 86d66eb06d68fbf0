#include "api/boundary.h"
#include "kernels/custom/registry.h"
#include "tensorrill/tensorrill.h"

namespace tensorrill {

const char* version() noexcept { return TENSORRILL_VERSION; }

void register_op(CustomOp op) {
  guarded([&] { core::register_ops({std::move(op)}); });
}

std::vector<std::string> load_op_library(const std::filesystem::path& path) {
  return guarded([&] { return core::load_plugin(path); });
}

}  // namespace tensorrill
