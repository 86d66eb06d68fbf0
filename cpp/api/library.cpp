#include <set>

#include "api/boundary.h"
#include "kernels/custom/registry.h"
#include "ops/ops.h"
#include "tensorrill/tensorrill.h"

namespace tensorrill {

const char* version() noexcept { return TENSORRILL_VERSION; }

std::vector<std::string> inferred_attrs(std::string_view op_type) {
  return guarded([&] {
    std::set<std::string_view> names;
    for (const core::ArgDef& input : core::all_ops().at(op_type).inputs)
      names.insert({input.type_attr, input.count_attr});
    names.erase("");
    return std::vector<std::string>(names.begin(), names.end());
  });
}

void register_op(CustomOp op) {
  guarded([&] { core::register_ops({std::move(op)}); });
}

std::vector<std::string> load_op_library(const std::filesystem::path& path) {
  return guarded([&] { return core::load_plugin(path); });
}

}  // namespace tensorrill
