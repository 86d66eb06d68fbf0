// Adding a node to a graph.

#include "c_api/attr_setter.h"

using namespace tensorrill;
using namespace tensorrill::c;

struct TF_OperationDescription : AttrSetter {
  std::shared_ptr<TF_Graph> graph;
  std::string type;
  std::vector<Input> inputs;
  NodeOptions options;
};

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* type, const char* name) {
  auto* description = new (std::nothrow) TF_OperationDescription;
  if (description == nullptr) return nullptr;
  description->failure.attempt([&] {
    description->graph = required(graph, "The graph").self;
    description->type = &required(type, "The op's type");
    description->options.name = &required(name, "The node's name");
  });
  return description;
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* description, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> own(description);
  return guarded(status, [&] {
    required(description, "The description").failure.rethrow();
    TF_Graph& graph = required(own->graph.get(), "The graph");
    return graph.wrap(graph.graph.add(own->type, own->inputs, own->attrs, own->options, Graph::Here()));
  });
}

void TF_AddInput(TF_OperationDescription* description, TF_Output input) {
  TF_AddInputList(description, &input, 1);
}

void TF_AddInputList(TF_OperationDescription* description, const TF_Output* inputs, int count) {
  description->failure.attempt([&] {
    std::vector<Output> list;
    for (const TF_Output input : span_of(inputs, count)) list.push_back(to_output(input));
    description->inputs.emplace_back(std::move(list));
  });
}

void TF_AddControlInput(TF_OperationDescription* description, TF_Operation* input) {
  description->failure.attempt([&] { description->options.control_inputs.push_back(to_operation(input)); });
}

void TF_SetDevice(TF_OperationDescription* description, const char* device) {
  description->failure.attempt([&] { description->options.device = &required(device, "The device"); });
}

void TF_ColocateWith(TF_OperationDescription* description, TF_Operation* other) {
  description->failure.attempt([&] {
    using Groups = std::vector<std::string>;
    Attr& groups = description->attrs.try_emplace("_class", Groups()).first->second;
    std::get<Groups>(groups).push_back("loc:@" + to_operation(other).name());
  });
}

void TF_SetAttrString(TF_OperationDescription* description, const char* name, const void* value,
                      size_t length) {
  description->set_string(name, value, length);
}

void TF_SetAttrInt(TF_OperationDescription* description, const char* name, int64_t value) {
  description->set(name, value);
}

void TF_SetAttrFloat(TF_OperationDescription* description, const char* name, float value) {
  description->set(name, value);
}

void TF_SetAttrBool(TF_OperationDescription* description, const char* name, unsigned char value) {
  description->set(name, value);
}

void TF_SetAttrType(TF_OperationDescription* description, const char* name, TF_DataType value) {
  description->set(name, value);
}

void TF_SetAttrShape(TF_OperationDescription* description, const char* name, const int64_t* dims,
                     int num_dims) {
  description->set_shape(name, dims, num_dims);
}

void TF_SetAttrTensor(TF_OperationDescription* description, const char* name, TF_Tensor* value,
                      TF_Status* status) {
  description->set(name, value);
  description->report(status);
}

void TF_SetAttrStringList(TF_OperationDescription* description, const char* name, const void* const* values,
                          const size_t* lengths, int count) {
  description->set_strings(name, values, lengths, count);
}

void TF_SetAttrIntList(TF_OperationDescription* description, const char* name, const int64_t* values,
                       int count) {
  description->set_list(name, values, count);
}

void TF_SetAttrFloatList(TF_OperationDescription* description, const char* name, const float* values,
                         int count) {
  description->set_list(name, values, count);
}

void TF_SetAttrBoolList(TF_OperationDescription* description, const char* name, const unsigned char* values,
                        int count) {
  description->set_list(name, values, count);
}

void TF_SetAttrTypeList(TF_OperationDescription* description, const char* name, const TF_DataType* values,
                        int count) {
  description->set_list(name, values, count);
}

void TF_SetAttrShapeList(TF_OperationDescription* description, const char* name, const int64_t* const* dims,
                         const int* num_dims, int count) {
  description->set_shapes(name, dims, num_dims, count);
}

void TF_SetAttrTensorList(TF_OperationDescription* description, const char* name, TF_Tensor* const* values,
                          int count, TF_Status* status) {
  description->set_list(name, values, count);
  description->report(status);
}

void TF_SetAttrValueProto(TF_OperationDescription* description, const char* name, const void* attr_value,
                          size_t length, TF_Status* status) {
  description->set_serialized(name, attr_value, length);
  description->report(status);
}
