// What Python needs of the file formats outside a run.

#include "base/thread_pool.h"
#include "bindings/arrays.h"
#include "formats/checkpoint.h"
#include "formats/crc32c.h"

namespace tensorrill::core {
namespace {

struct Reader {
  std::shared_ptr<const CheckpointReader> checkpoint;
};

py::dict describe(const Reader& reader) {
  py::dict described;
  for (const auto& [name, entry] : reader.checkpoint->entries())
    described[py::bytes(name)] = py::make_tuple(static_cast<int>(entry.dtype), to_python(entry.shape));
  return described;
}

py::object read(const Reader& reader, const std::string& name) {
  const CheckpointReader& checkpoint = *reader.checkpoint;
  return to_result(
      checkpoint.read(name, TensorSlice::all_of(checkpoint.at(name).shape), available_processors()));
}

}  // namespace

void bind_files(py::module_& module) {
  module.def("masked_crc32c", [](const py::bytes& bytes) { return masked(crc32c(std::string_view(bytes))); });
  py::class_<Reader>(module, "CheckpointReader")
      .def(py::init([](const std::string& path) { return Reader{CheckpointReader::open(path)}; }))
      .def("describe", describe)
      .def("read", read);
}

}  // namespace tensorrill::core
