#include "c_api/session.h"

#include <algorithm>

#include "c_api/buffer.h"
#include "c_api/graph.h"
#include "c_api/tensor.h"
#include "tensorrill/model.h"

using namespace tensorrill;
using namespace tensorrill::c;

struct TF_Session {
  Session session;
  std::shared_ptr<TF_Graph> graph;  // Keeps the host's TF_Operation pointers valid.
};

namespace {

// The host takes a pointer to it for a string.
struct PartialRunHandle {
  char text[8] = "partial";
  std::unique_ptr<PartialRun> run;
};

Endpoint to_endpoint(TF_Output output) { return {to_operation(output.oper), output.index}; }
Endpoint to_endpoint(const TF_Operation* operation) { return to_operation(operation); }

template <class T>
std::vector<Endpoint> to_endpoints(const T* items, int count) {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(span_of(items, count).size());
  for (int i = 0; i < count; ++i) endpoints.push_back(to_endpoint(items[i]));
  return endpoints;
}

std::vector<Feed> to_feeds(const TF_Output* outputs, TF_Tensor* const* values, int count) {
  std::vector<Feed> feeds;
  feeds.reserve(span_of(values, count).size());
  for (const TF_Output output : span_of(outputs, count))
    feeds.push_back({to_endpoint(output), to_tensor(*values++)});
  return feeds;
}

const Session& session_of(const TF_Session* session) { return required(session, "The session").session; }

const Device& device_at(const TF_DeviceList* list, int index) {
  if (index < 0 || index >= TF_DeviceListCount(list)) throw InvalidArgumentError("index out of bounds");
  return list->devices[index];
}

}  // namespace

const SessionOptions& TF_SessionOptions::checked() const {
  if (is_remote)
    throw UnimplementedError("TF_SetTarget named a server, but the C API runs only local sessions");
  return options;
}

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }
void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  options->is_remote = target != nullptr && *target != 0;
}

void TF_SetConfig(TF_SessionOptions* options, const void* config_proto, size_t length, TF_Status* status) {
  guarded(status, [&] {
    SessionOptions wanted;
    wanted.config_proto = std::string_view(static_cast<const char*>(config_proto), length);
    wanted.validate();
    required(options, "The options object").options = std::move(wanted);
  });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status, [&] {
    const Session session(required(graph, "The graph").graph,
                          required(options, "The options object").checked());
    return new TF_Session{session, graph->self};
  });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options, const TF_Buffer* run_options,
                                         const char* folder, const char* const* tags, int num_tags,
                                         TF_Graph* graph, TF_Buffer* meta_graph_def, TF_Status* status) {
  return guarded(status, [&] {
    if (required(graph, "The graph").graph.size() > 0) throw InvalidArgumentError("Graph is non-empty.");
    check_empty(meta_graph_def);
    ModelOptions wanted{.tags = {}, .session = required(options, "The options object").checked()};
    for (const char* tag : span_of(tags, num_tags)) wanted.tags.emplace_back(&required(tag, "A tag"));
    wanted.run.run_options_proto = contents_of(run_options);
    const Model model = load_saved_model(&required(folder, "The folder"), wanted);
    if (meta_graph_def != nullptr) fill(*meta_graph_def, model.meta_graph_def);
    graph->graph = model.graph;
    return new TF_Session{model.session, graph->self};
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { session_of(session).close(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { delete session; });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* feeds,
                   TF_Tensor* const* feed_values, int num_feeds, const TF_Output* fetches,
                   TF_Tensor** results, int num_fetches, const TF_Operation* const* targets, int num_targets,
                   TF_Buffer* run_metadata, TF_Status* status) {
  guarded(status, [&] {
    std::ranges::fill(span_of(results, num_fetches), nullptr);
    check_empty(run_metadata);
    std::string metadata;
    const RunOptions options{.run_options_proto = std::string(contents_of(run_options)),
                             .run_metadata_proto = &metadata};
    std::vector<Tensor> fetched =
        session_of(session).run(to_feeds(feeds, feed_values, num_feeds), to_endpoints(fetches, num_fetches),
                                to_endpoints(targets, num_targets), options);
    if (run_metadata != nullptr) fill(*run_metadata, metadata);
    hand_over(fetched, results);
  });
}

void TF_SessionPRunSetup(TF_Session* session, const TF_Output* feeds, int num_feeds, const TF_Output* fetches,
                         int num_fetches, const TF_Operation* const* targets, int num_targets,
                         const char** handle, TF_Status* status) {
  *handle = guarded(status, [&] {
    auto own = std::make_unique<PartialRunHandle>();
    own->run = std::make_unique<PartialRun>(session_of(session).start_partial_run(
        to_endpoints(feeds, num_feeds), to_endpoints(fetches, num_fetches),
        to_endpoints(targets, num_targets)));
    return own.release()->text;
  });
}

void TF_SessionPRun(TF_Session*, const char* handle, const TF_Output* feeds, TF_Tensor* const* feed_values,
                    int num_feeds, const TF_Output* fetches, TF_Tensor** results, int num_fetches,
                    const TF_Operation* const* targets, int num_targets, TF_Status* status) {
  guarded(status, [&] {
    std::ranges::fill(span_of(results, num_fetches), nullptr);
    PartialRun& run = *required(reinterpret_cast<const PartialRunHandle*>(handle), "The handle").run;
    std::vector<Tensor> fetched =
        run.run(to_feeds(feeds, feed_values, num_feeds), to_endpoints(fetches, num_fetches),
                to_endpoints(targets, num_targets));
    hand_over(fetched, results);
  });
}

void TF_DeletePRunHandle(const char* handle) { delete reinterpret_cast<const PartialRunHandle*>(handle); }

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return guarded(status, [&] { return new TF_DeviceList{session_of(session).devices()}; });
}

void TF_DeleteDeviceList(TF_DeviceList* devices) { delete devices; }

int TF_DeviceListCount(const TF_DeviceList* devices) {
  return devices != nullptr ? static_cast<int>(devices->devices.size()) : 0;
}

const char* TF_DeviceListName(const TF_DeviceList* devices, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(devices, index).name.c_str(); });
}

const char* TF_DeviceListType(const TF_DeviceList* devices, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(devices, index).type.c_str(); });
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* devices, int index, TF_Status* status) {
  return guarded(status, [&] { return device_at(devices, index).memory_bytes; });
}
