// Each op runs as a graph of one node, whose session is kept for the next op like it.

#include <map>

#include "c_api/attr_setter.h"
#include "c_api/session.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorrill/tensorrill.h"

using namespace tensorrill;
using namespace tensorrill::c;

namespace {

constexpr const char* kHost = "/job:localhost/replica:0/task:0/device:CPU:0";
constexpr size_t kMaxSessions = 1024;

}  // namespace

struct TFE_ContextOptions : TF_SessionOptions {};

struct TFE_Context {
  Session session_for(const Graph& graph) {
    std::string key = graph.to_graph_def();
    const std::lock_guard lock(mutex);
    if (sessions.size() >= kMaxSessions && !sessions.contains(key)) sessions.clear();
    return sessions.try_emplace(std::move(key), graph, options).first->second;
  }

  SessionOptions options;
  std::mutex mutex = {};
  std::map<std::string, Session> sessions = {};  // By GraphDef.
};

struct TFE_TensorHandle {
  TF_Tensor tensor;
  std::string device = kHost;
};

struct TFE_Op : AttrSetter {
  TFE_Context* context = nullptr;
  std::string type;
  std::string device;
  std::vector<std::vector<TF_Tensor>> inputs;  // By argument.
};

namespace {

const TF_Tensor& tensor_of(const TFE_TensorHandle* handle) { return required(handle, "The handle").tensor; }

std::vector<TFE_TensorHandle> execute(const TFE_Op& op, int room) {
  op.failure.rethrow();
  Graph graph;
  std::vector<Input> inputs;
  std::vector<Feed> feeds;
  for (const std::vector<TF_Tensor>& argument : op.inputs) {
    std::vector<Output>& list = inputs.emplace_back(std::vector<Output>()).tensors;
    for (const TF_Tensor& value : argument) {
      list.push_back(graph.placeholder(to_dtype(value.dtype), Shape::unknown(), {}, Graph::Here()));
      feeds.push_back({list.back().name(), to_tensor(&value)});
    }
  }
  // As in TensorFlow, the inputs decide. Hosts count on that, and set such attributes to their defaults.
  Attrs attrs = op.attrs;
  for (const std::string& name : inferred_attrs(op.type)) attrs.erase(name);
  const Operation node = graph.add(op.type, inputs, attrs, {.device = op.device}, Graph::Here());
  if (node.num_outputs() > room)
    throw InvalidArgumentError("Expecting " + std::to_string(node.num_outputs()) +
                               " outputs, but *num_retvals is " + std::to_string(room));
  std::vector<Endpoint> fetches;
  fetches.reserve(node.num_outputs());
  for (int i = 0; i < node.num_outputs(); ++i) fetches.emplace_back(node.output(i).name());
  std::vector<TFE_TensorHandle> results;
  for (Tensor& result : op.context->session_for(graph).run(feeds, fetches, {node.name()}))
    results.push_back({from_tensor(std::move(result)), op.device.empty() ? kHost : op.device});
  return results;
}

}  // namespace

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }
void TFE_ContextOptionsSetAsync(TFE_ContextOptions*, unsigned char) {}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config_proto, size_t length,
                                 TF_Status* status) {
  TF_SetConfig(options, config_proto, length, status);
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status) {
  return guarded(status, [&] { return new TFE_Context{required(options, "The options object").checked()}; });
}

void TFE_DeleteContext(TFE_Context* context) { delete context; }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status) {
  return guarded(status, [&] {
    return new TF_DeviceList{required(context, "The context").session_for(Graph()).devices()};
  });
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  return guarded(status, [&] { return new TFE_TensorHandle{required(tensor, "The tensor")}; });
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return new TF_Tensor(tensor_of(handle)); });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* handle) { delete handle; }

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle) {
  return guarded(nullptr, [&] { return tensor_of(handle).dtype; });
}

int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return TF_NumDims(&tensor_of(handle)); });
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status) {
  return guarded(status, [&] {
    const int64_t size = TF_Dim(&tensor_of(handle), axis);
    if (size < 0) throw InvalidArgumentError("The tensor has no axis " + std::to_string(axis));
    return size;
  });
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return TF_TensorElementCount(&tensor_of(handle)); });
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return guarded(status, [&] { return required(handle, "The handle").device.c_str(); });
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status) {
  return TFE_TensorHandleDeviceName(handle, status) != nullptr ? kHost : nullptr;
}

TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device, TF_Status* status) {
  return guarded(status, [&] {
    TFE_Op copy;
    copy.context = &required(context, "The context");
    copy.type = "Identity";
    copy.device = &required(device, "The device");
    copy.inputs = {{tensor_of(handle)}};
    return new TFE_TensorHandle(execute(copy, 1)[0]);
  });
}

TFE_Op* TFE_NewOp(TFE_Context* context, const char* type, TF_Status* status) {
  return guarded(status, [&] {
    auto op = std::make_unique<TFE_Op>();
    op->context = &required(context, "The context");
    op->type = &required(type, "The op's type");
    return op.release();
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status) {
  guarded(status, [&] { required(op, "The op").device = &required(device, "The device"); });
}

void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  TFE_OpAddInputList(op, &input, 1, status);
}

void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status) {
  guarded(status, [&] {
    std::vector<TF_Tensor> list;
    for (const TFE_TensorHandle* input : span_of(inputs, count)) list.push_back(tensor_of(input));
    required(op, "The op").inputs.push_back(std::move(list));
  });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status) {
  guarded(status, [&] {
    const int room = std::exchange(*count, 0);
    for (TFE_TensorHandle& result : execute(required(op, "The op"), room)) {
      results[*count] = new TFE_TensorHandle(std::move(result));
      ++*count;
    }
  });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length) {
  op->set_string(name, value, length);
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value) { op->set(name, value); }

void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value) { op->set(name, value); }

void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value) { op->set(name, value); }

void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value) { op->set(name, value); }

void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims, TF_Status* status) {
  op->set_shape(name, dims, num_dims);
  op->report(status);
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status) {
  op->set(name, value);
  op->report(status);
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values, const size_t* lengths,
                             int count) {
  op->set_strings(name, values, lengths, count);
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count) {
  op->set_list(name, values, count);
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count) {
  op->set_list(name, values, count);
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count) {
  op->set_list(name, values, count);
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count) {
  op->set_list(name, values, count);
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims,
                            int count, TF_Status* status) {
  op->set_shapes(name, dims, num_dims, count);
  op->report(status);
}
