// What the tests of the C API share.
#pragma once

#include <tensorflow/c/eager/c_api.h>

#include <cstring>

#include "harness.h"

namespace tensorrill::testing {

template <class T>
using Own = std::unique_ptr<T, void (*)(T*)>;

inline Own<TF_Tensor> own(TF_Tensor* tensor) { return {tensor, TF_DeleteTensor}; }

inline Own<TF_Tensor> floats(List<float> values) {
  const int64_t size = std::ssize(values);
  Own<TF_Tensor> tensor = own(TF_AllocateTensor(TF_FLOAT, &size, 1, values.size_bytes()));
  std::ranges::copy(values, static_cast<float*>(TF_TensorData(tensor.get())));
  return tensor;
}

inline bool holds(const Own<TF_Tensor>& tensor, List<float> values) {
  return tensor && TF_TensorByteSize(tensor.get()) == values.size_bytes() &&
         std::equal(values.begin(), values.end(), static_cast<float*>(TF_TensorData(tensor.get())));
}

struct CHost {
  CHost() = default;
  CHost(const CHost&) = delete;
  CHost& operator=(const CHost&) = delete;
  ~CHost() {
    TF_DeleteGraph(graph);
    TF_DeleteSession(session, status);
    TF_DeleteSessionOptions(options);
    TF_DeleteStatus(status);
  }

  void expect(TF_Code code, std::string_view words = {}, Here here = Here::current()) const {
    check_contains(TF_Message(status), words, here);
    check(TF_GetCode(status) == code, here);
  }
  TF_Output find(const char* name) const { return {TF_GraphOperationByName(graph, name), 0}; }
  TF_Output placeholder(const char* name, TF_DataType dtype) const {
    TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", name);
    TF_SetAttrType(description, "dtype", dtype);
    return {TF_FinishOperation(description, status), 0};
  }
  TF_Output apply(const char* type, List<TF_Output> inputs) const {
    TF_OperationDescription* description = TF_NewOperation(graph, type, type);
    for (const TF_Output input : inputs) TF_AddInput(description, input);
    return {TF_FinishOperation(description, status), 0};
  }
  Own<TF_Tensor> run(TF_Output feed, TF_Tensor* value, TF_Output fetch) {
    if (session == nullptr) session = TF_NewSession(graph, options, status);
    TF_Tensor* result = value;
    TF_SessionRun(session, nullptr, &feed, &value, 1, &fetch, &result, 1, nullptr, 0, nullptr, status);
    return own(result);
  }

  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = nullptr;
};

}  // namespace tensorrill::testing
