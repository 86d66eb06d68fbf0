// Times TF_SessionRun of x * x + x, on four floats, in whichever library it is linked with.

#include <tensorflow/c/c_api.h>

#include <cstdlib>
#include <initializer_list>

#include "timing.h"

int main() {
  TF_Status* status = TF_NewStatus();
  const auto check = [&] {
    if (TF_GetCode(status) == TF_OK) return;
    std::fputs(TF_Message(status), stderr);
    std::exit(1);
  };
  TF_Graph* graph = TF_NewGraph();
  const auto add = [&](const char* type, std::initializer_list<TF_Output> inputs) {
    TF_OperationDescription* description = TF_NewOperation(graph, type, type);
    for (const TF_Output input : inputs) TF_AddInput(description, input);
    if (inputs.size() == 0) TF_SetAttrType(description, "dtype", TF_FLOAT);
    TF_Operation* operation = TF_FinishOperation(description, status);
    check();
    return TF_Output{operation, 0};
  };
  const TF_Output x = add("Placeholder", {});
  const TF_Output y = add("Add", {add("Mul", {x, x}), x});

  // TensorFlow is fastest on a tiny graph if the caller runs all steps, so that is timed too.
  TF_SessionOptions* options = TF_NewSessionOptions();
  for (const bool on_caller : {false, true}) {
    if (on_caller) TF_SetConfig(options, "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 11, status);
    TF_Session* session = TF_NewSession(graph, options, status);
    check();
    const int64_t size = 4;
    TF_Tensor* feed = TF_AllocateTensor(TF_FLOAT, &size, 1, size * sizeof(float));
    print_timing([&](float value) {
      std::fill_n(static_cast<float*>(TF_TensorData(feed)), size, value);
      TF_Tensor* result = nullptr;
      TF_SessionRun(session, nullptr, &x, &feed, 1, &y, &result, 1, nullptr, 0, nullptr, status);
      check();
      const float last = static_cast<float*>(TF_TensorData(result))[size - 1];
      TF_DeleteTensor(result);
      return last;
    });
    TF_DeleteTensor(feed);
    TF_DeleteSession(session, status);
  }
}
