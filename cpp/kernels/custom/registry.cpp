#include "kernels/custom/registry.h"

#include <dlfcn.h>

#include <list>
#include <map>
#include <mutex>

#include "kernels/cpu/kernels.h"
#include "kernels/custom/contexts.h"
#include "ops/ops.h"

namespace tensorrill::core {
namespace {

using Names = std::vector<std::string>;

struct Registry {
  Mutex mutex;
  std::list<CustomOp> ops;  // The tables refer to them and to their strings.
  std::map<void*, Names> plugins;
};

Registry& registry() {
  static auto* const registry = new Registry;  // Never destroyed, like the tables.
  return *registry;
}

void check(const Op& op, const Names& earlier) {
  if (op.name[0] < 'A' || op.name[0] > 'Z')
    fail(Code::kInvalidArgument, "Invalid name '{}': an op's must begin with a capital letter", op.name);
  if (all_ops().find(op.name) != nullptr || std::ranges::count(earlier, op.name) > 0)
    fail(Code::kAlreadyExists, "Op with name {} is already registered", op.name);
  if (!op.def.custom->kernel) fail(Code::kInvalidArgument, "Op {} has no kernel", op.name);
  if (std::ranges::any_of(op.inputs, &ArgDef::is_ref) || std::ranges::any_of(op.outputs, &ArgDef::is_ref))
    fail(Code::kUnimplemented, "Op {} has a `ref` argument, which only built-in ops may", op.name);
}

Names add_all(std::vector<CustomOp> added) {
  std::list<CustomOp> ops(std::move_iterator(added.begin()), std::move_iterator(added.end()));
  std::vector<OpDef> defs;
  Names names;
  for (const CustomOp& custom : ops) {
    const Op op({.signature = custom.signature,
                 .attrs = custom.attrs,
                 .infer = infer_custom,
                 .flags = custom.is_stateful ? uint8_t{kStateful} : uint8_t{0},
                 .custom = &custom});
    check(op, names);
    defs.push_back(op.def);
    names.emplace_back(op.name);
  }
  registry().ops.splice(registry().ops.end(), ops);
  for (const OpDef& def : defs) add_host_kernel(Op(def).name, prepare_custom);
  all_ops().add(defs);
  return names;
}

}  // namespace

Names register_ops(std::vector<CustomOp> ops) {
  const std::lock_guard lock(registry().mutex);
  return add_all(std::move(ops));
}

Names load_plugin(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos)
    fail(Code::kInvalidArgument, "A plug-in's path is empty, or holds a zero byte");
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(Code::kNotFound, dlerror());
  const auto list = reinterpret_cast<void (*)(std::vector<CustomOp>&)>(dlsym(library, "tensorrill_plugin_1"));
  if (list == nullptr) {
    dlclose(library);
    fail(Code::kNotFound,
         "{} has no TENSORRILL_PLUGIN. An op built for TensorFlow must be ported to tensorrill/op.h", path);
  }
  std::vector<CustomOp> ops;
  call_host_code([&] { list(ops); });
  const std::lock_guard lock(registry().mutex);
  auto& plugins = registry().plugins;
  if (!plugins.contains(library)) plugins.emplace(library, add_all(std::move(ops)));
  return plugins.at(library);
}

}  // namespace tensorrill::core
