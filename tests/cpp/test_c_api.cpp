#include "c_host.h"

namespace tensorrill::testing {
namespace {

constexpr std::string_view kLong = "a string that is too long to be held in place";

std::string_view first_string(const Own<TF_Tensor>& tensor) {
  const auto* string = static_cast<TF_TString*>(TF_TensorData(tensor.get()));
  return {TF_StringGetDataPointer(string), TF_StringGetSize(string)};
}

TEST(c_nulls_and_bad_numbers_give_a_status) {
  CHost host;
  const TF_Output x = host.placeholder("x", TF_FLOAT);
  const TF_Output y = host.apply("Neg", {x});
  const Own<TF_Tensor> value = floats({1});
  check(!host.run(host.find("typo"), value.get(), y));
  host.expect(TF_INVALID_ARGUMENT, "operation is null");
  check(!host.run(x, nullptr, y));
  host.expect(TF_INVALID_ARGUMENT, "tensor is null");
  check(!host.run({x.oper, 5}, value.get(), y));
  host.expect(TF_INVALID_ARGUMENT, "invalid output 5");
  check(host.apply("Abs", {host.find("typo")}).oper == nullptr);
  host.expect(TF_INVALID_ARGUMENT, "is null");
  host.placeholder("odd", static_cast<TF_DataType>(77));
  host.expect(TF_INVALID_ARGUMENT, "77");
  TF_SetConfig(host.options, "\xff", 1, host.status);
  host.expect(TF_INVALID_ARGUMENT, "Unparseable ConfigProto");
  TF_AddGradients(host.graph, nullptr, 0, nullptr, 0, nullptr, host.status, nullptr);
  host.expect(TF_UNIMPLEMENTED, "Python");
  check(TF_OperationOutputType({y.oper, 9}) == 0 && TF_OperationName(nullptr) == nullptr);
  check(holds(host.run(x, value.get(), y), {-1}));
  host.expect(TF_OK);
  TF_SetTarget(host.options, "grpc://elsewhere");
  check(TF_NewSession(host.graph, host.options, host.status) == nullptr);
  host.expect(TF_UNIMPLEMENTED, "TF_SetTarget");
}

TEST(c_tensors_that_cannot_exist_are_null) {
  const int64_t huge[] = {int64_t{1} << 40, int64_t{1} << 40};
  const int64_t negative[] = {-2, -2};
  check(TF_AllocateTensor(TF_FLOAT, huge, 2, 0) == nullptr &&
        TF_AllocateTensor(TF_FLOAT, huge, 1, 8) == nullptr);
  check(TF_AllocateTensor(TF_FLOAT, negative, 2, 16) == nullptr &&
        TF_AllocateTensor(TF_VARIANT, nullptr, 0, 8) == nullptr);
  check(holds(floats({}), {}) && reinterpret_cast<uintptr_t>(TF_TensorData(floats({1}).get())) % 64 == 0);
}

TEST(c_lent_memory_is_used_in_place_and_returned_once) {
  float values[] = {1, 2};
  const int64_t size = 2;
  int returns = 0;
  const auto take_back = [](void*, size_t, void* count) { ++*static_cast<int*>(count); };
  Own<TF_Tensor> tensor = own(TF_NewTensor(TF_FLOAT, &size, 1, values, sizeof values, take_back, &returns));
  check(TF_TensorData(tensor.get()) == values && returns == 0);
  tensor.reset();
  check(TF_NewTensor(TF_DOUBLE, &size, 1, values, sizeof values, take_back, &returns) == nullptr &&
        returns == 2);
}

TEST(c_strings_are_freed_once_whoever_made_them) {
  CHost host;
  const TF_Output x = host.placeholder("x", TF_STRING);
  const auto scalar = [] { return own(TF_AllocateTensor(TF_STRING, nullptr, 0, sizeof(TF_TString))); };
  for (const bool host_frees : {false, true}) {
    const Own<TF_Tensor> in_place = scalar();
    auto* element = static_cast<TF_TString*>(TF_TensorData(in_place.get()));
    TF_StringCopy(element, kLong.data(), kLong.size());
    check(first_string(host.run(x, in_place.get(), x)) == kLong);
    if (host_frees) TF_StringDealloc(element);
  }
  TF_TString original;
  TF_TString_Init(&original);
  TF_TString_Copy(&original, kLong.data(), kLong.size());
  const Own<TF_Tensor> copied = scalar();
  std::memcpy(TF_TensorData(copied.get()), &original, sizeof original);
  check(first_string(host.run(x, copied.get(), x)) == kLong);
  TF_TString_Dealloc(&original);
}

TEST(c_strings_in_the_old_layout_are_fed) {
  CHost host;
  const TF_Output x = host.placeholder("x", TF_STRING);
  for (const size_t length : {0, 15, 200}) {  // With 15, it is as long as a TF_TString.
    const std::string text(length, 'a');
    const size_t size = TF_StringEncodedSize(length);
    const Own<TF_Tensor> tensor = own(TF_AllocateTensor(TF_STRING, nullptr, 0, 8 + size));
    char* bytes = static_cast<char*>(TF_TensorData(tensor.get()));
    std::fill_n(bytes, 8, 0);
    check(TF_StringEncode(text.data(), length, bytes + 8, size - 1, host.status) == 0);
    check(TF_StringEncode(text.data(), length, bytes + 8, size, host.status) == size);
    check(first_string(host.run(x, tensor.get(), x)) == text);
  }
  check(!host.run(x, own(TF_AllocateTensor(TF_STRING, nullptr, 0, 5)).get(), x));
  host.expect(TF_INVALID_ARGUMENT, "Malformed");
}

TEST(c_list_attributes_are_read_back) {
  const CHost host;
  const int64_t dims[] = {2, -1};
  const int64_t* shapes[] = {dims, nullptr};
  const int ranks[] = {2, -1};
  const void* words[] = {"ab", "c"};
  const size_t lengths[] = {2, 1};
  const unsigned char flags[] = {0, 7};
  const Own<TF_Tensor> tensor = floats({4});
  TF_Tensor* tensors[] = {tensor.get()};
  TF_OperationDescription* description = TF_NewOperation(host.graph, "NoOp", "node");
  TF_SetAttrShapeList(description, "_shapes", shapes, ranks, 2);
  TF_SetAttrStringList(description, "_words", words, lengths, 2);
  TF_SetAttrBoolList(description, "_flags", flags, 2);
  TF_SetAttrTensorList(description, "_tensors", tensors, 1, host.status);
  TF_SetAttrValueProto(description, "_number", "\x18\x05", 2, host.status);
  TF_Operation* node = TF_FinishOperation(description, host.status);

  const TF_AttrMetadata about = TF_OperationGetAttrMetadata(node, "_shapes", host.status);
  check(about.is_list == 1 && about.list_size == 2 && about.type == TF_ATTR_SHAPE && about.total_size == 2);
  int64_t storage[2] = {};
  int64_t* got_shapes[2] = {};
  int got_ranks[2] = {};
  TF_OperationGetAttrShapeList(node, "_shapes", got_shapes, got_ranks, 2, storage, 2, host.status);
  check(got_shapes[0][0] == 2 && got_shapes[0][1] == -1 && got_ranks[1] == -1);
  void* got_words[2] = {};
  size_t got_lengths[2] = {};
  TF_OperationGetAttrStringList(node, "_words", got_words, got_lengths, 2, storage, 2, host.status);
  host.expect(TF_INVALID_ARGUMENT, "Not enough storage");
  TF_OperationGetAttrStringList(node, "_words", got_words, got_lengths, 2, storage, 3, host.status);
  check(*static_cast<char*>(got_words[1]) == 'c' && got_lengths[0] == 2);
  unsigned char got_flags[2] = {9, 9};
  TF_OperationGetAttrBoolList(node, "_flags", got_flags, 1, host.status);
  TF_OperationGetAttrTensorList(node, "_tensors", tensors, 1, host.status);
  TF_OperationGetAttrInt(node, "_number", storage, host.status);
  check(holds(own(tensors[0]), {4}) && got_flags[0] == 0 && got_flags[1] == 9 && storage[0] == 5);
  TF_OperationGetAttrInt(node, "_words", storage, host.status);
  host.expect(TF_INVALID_ARGUMENT, "_words");
}

TEST(c_a_failed_load_leaves_the_graph_empty) {
  CHost host;
  const auto load = [&](const char* tag) {
    return TF_LoadSessionFromSavedModel(host.options, nullptr, (models() / "words").c_str(), &tag, 1,
                                        host.graph, nullptr, host.status);
  };
  check(load("train") == nullptr);
  host.expect(TF_NOT_FOUND, "train");
  host.session = load("serve");
  const Own<TF_Tensor> word = own(TF_AllocateTensor(TF_STRING, nullptr, 0, sizeof(TF_TString)));
  TF_StringCopy(static_cast<TF_TString*>(TF_TensorData(word.get())), "one", 3);
  check(holds(host.run(host.find("words"), word.get(), host.find("scores")), {11}));
  check(TF_OperationOutputType(host.find("rows")) == 101);
  check(TF_OperationInputType({host.find("rows/read").oper, 0}) == TF_FLOAT);
  check(load("serve") == nullptr);
  host.expect(TF_INVALID_ARGUMENT, "non-empty");
}

TEST(c_a_partial_run_and_run_metadata) {
  CHost host;
  const TF_Output feeds[] = {host.placeholder("a", TF_FLOAT), host.placeholder("b", TF_FLOAT)};
  const TF_Output negated = host.apply("Neg", {feeds[0]});
  const TF_Output fetches[] = {negated, host.apply("Mul", {negated, feeds[1]})};
  host.session = TF_NewSession(host.graph, host.options, host.status);
  const char* handle = nullptr;
  TF_SessionPRunSetup(host.session, feeds, 2, fetches, 2, nullptr, 0, &handle, host.status);
  const Own<TF_Tensor> three = floats({3});
  TF_Tensor* value = three.get();
  TF_Tensor* result = nullptr;
  for (int i = 0; i < 2; ++i) {
    TF_SessionPRun(host.session, handle, feeds + i, &value, 1, fetches + i, &result, 1, nullptr, 0,
                   host.status);
    check(holds(own(result), {i == 0 ? -3.0F : -9.0F}));
  }
  TF_DeletePRunHandle(handle);

  const Own<TF_Buffer> trace(TF_NewBufferFromString("\x08\x03", 2), TF_DeleteBuffer);
  const Own<TF_Buffer> metadata(TF_NewBuffer(), TF_DeleteBuffer);
  TF_SessionRun(host.session, trace.get(), feeds, &value, 1, fetches, &result, 1, nullptr, 0, metadata.get(),
                host.status);
  check(holds(own(result), {-3}));
  check_contains({static_cast<const char*>(metadata->data), metadata->length}, "Neg");
}

TEST(c_eager_ops_run_and_their_results_outlive_the_context) {
  const CHost host;
  const Own<TFE_ContextOptions> options(TFE_NewContextOptions(), TFE_DeleteContextOptions);
  Own<TFE_Context> context(TFE_NewContext(options.get(), host.status), TFE_DeleteContext);
  const auto execute = [&](const char* type, std::vector<TFE_TensorHandle*> list, int room = 1) {
    const Own<TFE_Op> op(TFE_NewOp(context.get(), type, host.status), TFE_DeleteOp);
    TFE_OpAddInputList(op.get(), list.data(), static_cast<int>(list.size()), host.status);
    TFE_OpSetAttrType(op.get(), "T", TF_INT32);  // The inputs overrule it.
    TFE_TensorHandle* result = nullptr;
    TFE_Execute(op.get(), &result, &room, host.status);
    return Own<TFE_TensorHandle>(result, TFE_DeleteTensorHandle);
  };
  const Own<TFE_TensorHandle> x(TFE_NewTensorHandle(floats({1, 2}).get(), host.status),
                                TFE_DeleteTensorHandle);
  check(!execute("Nonsense", {x.get()}));
  host.expect(TF_NOT_FOUND, "Nonsense");
  check(!execute("Neg", {x.get()}, 0));
  host.expect(TF_INVALID_ARGUMENT, "Expecting 1 outputs");
  check(TFE_TensorHandleCopyToDevice(x.get(), context.get(), "/device:CPU:9", host.status) == nullptr);
  const auto twice = execute("AddN", {x.get(), x.get()});
  const auto thrice = execute("AddN", {x.get(), twice.get()});
  context.reset();
  check(TFE_TensorHandleDim(thrice.get(), 0, host.status) == 2 &&
        TFE_TensorHandleDataType(thrice.get()) == TF_FLOAT);
  check(holds(own(TFE_TensorHandleResolve(thrice.get(), host.status)), {3, 6}));
}

}  // namespace
}  // namespace tensorrill::testing
