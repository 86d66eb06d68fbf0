#include "c_api/graph.h"

#include <algorithm>

#include "c_api/buffer.h"
#include "tensorrill/tensorrill.h"

using namespace tensorrill;
using namespace tensorrill::c;

struct TF_ImportGraphDefOptions {
  ImportOptions options;
  Deferred failure;
};

struct TF_Library {};

// The first whose strings are TF_TString.
const char* TF_Version() { return "2.4.0-tensorrill-" TENSORRILL_VERSION; }

TF_Operation* TF_Graph::wrap(const Operation& node) {
  const std::lock_guard lock(mutex);
  while (std::ssize(operations) <= node.id()) {
    const Operation next = graph.operation(static_cast<int>(operations.size()));
    operations.push_back({next, std::string(next.type()), this});
  }
  return &operations[node.id()];
}

TF_Graph* TF_NewGraph() {
  return guarded(nullptr, [] {
    const auto graph = std::make_shared<TF_Graph>();
    graph->self = graph;
    return graph.get();
  });
}

void TF_DeleteGraph(TF_Graph* graph) {
  if (graph != nullptr) std::exchange(graph->self, nullptr).reset();
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  return guarded(nullptr, [&] {
    const std::optional<Operation> found =
        required(graph, "The graph").graph.find(&required(name, "The name"));
    return found ? graph->wrap(*found) : nullptr;
  });
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  return guarded(nullptr, [&]() -> TF_Operation* {
    if (std::cmp_greater_equal(*position, required(graph, "The graph").graph.size())) return nullptr;
    return graph->wrap(graph->graph.operation(static_cast<int>((*position)++)));
  });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  guarded(status, [&] {
    fill(required(graph_def, "The buffer"), required(graph, "The graph").graph.to_graph_def());
  });
}

int TF_GraphGetTensorNumDims(TF_Graph*, TF_Output output, TF_Status* status) {
  int rank = -1;
  guarded(status, [&] { rank = to_output(output).shape().rank(); });
  return rank;
}

void TF_GraphGetTensorShape(TF_Graph*, TF_Output output, int64_t* dims, int num_dims, TF_Status* status) {
  guarded(status, [&] {
    const Shape shape = to_output(output).shape();
    if (shape.rank() != num_dims) {
      throw InvalidArgumentError("Expected rank is " + std::to_string(num_dims) + " but actual rank is " +
                                 std::to_string(shape.rank()));
    }
    std::ranges::copy(shape.dims(), dims);
  });
}

void TF_GraphSetTensorShape(TF_Graph*, TF_Output output, const int64_t* dims, int num_dims,
                            TF_Status* status) {
  guarded(status, [&] { to_output(output).set_shape(to_shape(dims, num_dims)); });
}

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  options->failure.attempt([&] { options->options.prefix = &required(prefix, "The prefix"); });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options, const char* device) {
  options->failure.attempt([&] { options->options.default_device = &required(device, "The device"); });
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* node, int index,
                                             TF_Output replacement) {
  options->failure.attempt([&] {
    const std::string name = &required(node, "The name");
    options->options.input_map.emplace_back(name + ':' + std::to_string(index), to_output(replacement));
  });
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  guarded(status, [&] {
    required(options, "The options object").failure.rethrow();
    required(graph, "The graph")
        .graph.import_graph_def(contents_of(&required(graph_def, "The GraphDef")), options->options);
  });
}

void TF_AddGradients(TF_Graph*, TF_Output*, int, TF_Output*, int, TF_Output*, TF_Status* status, TF_Output*) {
  TF_SetStatus(status, TF_UNIMPLEMENTED,
               "TF_AddGradients is not implemented: tensorrill's gradients are written in Python. Build the "
               "training graph there, export it, and run its train op here");
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char*, TF_Output* y, int ny, TF_Output* x, int nx,
                               TF_Output* dx, TF_Status* status, TF_Output* dy) {
  TF_AddGradients(graph, y, ny, x, nx, dx, status, dy);
}

TF_Library* TF_LoadLibrary(const char* path, TF_Status* status) {
  return guarded(status, [&] {
    load_op_library(&required(path, "The path"));
    return new TF_Library;
  });
}

void TF_DeleteLibraryHandle(TF_Library* library) { delete library; }
