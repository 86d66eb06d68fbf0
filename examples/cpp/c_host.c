// A host written for libtensorflow:  c_host FOLDER/trained

#include <stdio.h>
#include <stdlib.h>
#include <tensorflow/c/c_api.h>

static void check(const TF_Status* status) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: c_host SAVED_MODEL\n", stderr);
    return 1;
  }
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_SessionOptions* options = TF_NewSessionOptions();
  const char* tag = "serve";
  TF_Session* session = TF_LoadSessionFromSavedModel(options, NULL, argv[1], &tag, 1, graph, NULL, status);
  check(status);

  const TF_Output x = {TF_GraphOperationByName(graph, "x"), 0};
  const TF_Output y = {TF_GraphOperationByName(graph, "add"), 0};
  const int64_t size = 1;
  TF_Tensor* question = TF_AllocateTensor(TF_FLOAT, &size, 1, sizeof(float));
  *(float*)TF_TensorData(question) = 10;
  TF_Tensor* answer = NULL;
  TF_SessionRun(session, NULL, &x, &question, 1, &y, &answer, 1, NULL, 0, NULL, status);
  check(status);
  printf("f(10) = %.3g\n", *(float*)TF_TensorData(answer));

  TF_DeleteTensor(answer);
  TF_DeleteTensor(question);
  TF_DeleteSession(session, status);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  TF_DeleteStatus(status);
  return 0;
}
