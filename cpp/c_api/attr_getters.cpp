#include <algorithm>

#include "c_api/graph.h"
#include "c_api/tensor.h"

using namespace tensorrill;
using namespace tensorrill::c;

namespace {

Attr attr_of(const TF_Operation* operation, const char* name) {
  std::optional<Attr> attr = to_operation(operation).attr(&required(name, "The attribute's name"));
  if (!attr)
    throw InvalidArgumentError("Operation '" + operation->node.name() + "' has no attr named '" + name +
                               "'.");
  return std::move(*attr);
}

template <class T>
T attr_as(const TF_Operation* operation, const char* name) {
  Attr attr = attr_of(operation, name);
  if (T* value = std::get_if<T>(&attr)) return std::move(*value);
  throw InvalidArgumentError("Attribute '" + std::string(name) + "' of '" + operation->node.name() +
                             "' is of another kind");
}

template <class T>
std::vector<T> list_up_to(const TF_Operation* operation, const char* name, int capacity) {
  auto list = attr_as<std::vector<T>>(operation, name);
  if (std::ssize(list) > capacity) list.resize(std::max(capacity, 0));
  return list;
}

template <class T, class C>
void get(const TF_Operation* operation, const char* name, C* value, TF_Status* status) {
  guarded(status, [&] { *value = static_cast<C>(attr_as<T>(operation, name)); });
}

template <class T, class C>
void get_list(const TF_Operation* operation, const char* name, C* values, int capacity, TF_Status* status) {
  guarded(status, [&] {
    for (const T value : list_up_to<T>(operation, name, capacity)) *values++ = static_cast<C>(value);
  });
}

// Appends `items` to what `storage` holds, and returns where they start.
template <class T, class Range>
T* store(std::span<T>& storage, const Range& items) {
  if (items.size() > storage.size()) throw InvalidArgumentError("Not enough storage to hold the attribute");
  std::ranges::copy(items, storage.begin());
  return std::exchange(storage, storage.subspan(items.size())).data();
}

TF_AttrMetadata one(TF_AttrType type, int64_t total_size = -1) { return {0, -1, type, total_size}; }
TF_AttrMetadata describe(const std::string& value) { return one(TF_ATTR_STRING, std::ssize(value)); }
TF_AttrMetadata describe(int64_t) { return one(TF_ATTR_INT); }
TF_AttrMetadata describe(float) { return one(TF_ATTR_FLOAT); }
TF_AttrMetadata describe(bool) { return one(TF_ATTR_BOOL); }
TF_AttrMetadata describe(DType) { return one(TF_ATTR_TYPE); }
TF_AttrMetadata describe(const Shape& value) { return one(TF_ATTR_SHAPE, value.rank()); }
TF_AttrMetadata describe(const Tensor&) { return one(TF_ATTR_TENSOR); }
TF_AttrMetadata describe(const SerializedAttr&) { return one(TF_ATTR_FUNC); }

template <class T>
TF_AttrMetadata describe(const std::vector<T>& list) {
  TF_AttrMetadata about = describe(T());
  about.is_list = 1;
  about.list_size = std::ssize(list);
  for (const T& each : list) about.total_size += std::max<int64_t>(describe(each).total_size, 0);
  return about;
}

}  // namespace

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* operation, const char* name, TF_Status* status) {
  return guarded(status, [&] {
    return std::visit([](const auto& value) { return describe(value); }, attr_of(operation, name));
  });
}

void TF_OperationGetAttrInt(TF_Operation* operation, const char* name, int64_t* value, TF_Status* status) {
  get<int64_t>(operation, name, value, status);
}

void TF_OperationGetAttrIntList(TF_Operation* operation, const char* name, int64_t* values, int capacity,
                                TF_Status* status) {
  get_list<int64_t>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrFloat(TF_Operation* operation, const char* name, float* value, TF_Status* status) {
  get<float>(operation, name, value, status);
}

void TF_OperationGetAttrFloatList(TF_Operation* operation, const char* name, float* values, int capacity,
                                  TF_Status* status) {
  get_list<float>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrBool(TF_Operation* operation, const char* name, unsigned char* value,
                             TF_Status* status) {
  get<bool>(operation, name, value, status);
}

void TF_OperationGetAttrBoolList(TF_Operation* operation, const char* name, unsigned char* values,
                                 int capacity, TF_Status* status) {
  get_list<bool>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrType(TF_Operation* operation, const char* name, TF_DataType* value,
                             TF_Status* status) {
  get<DType>(operation, name, value, status);
}

void TF_OperationGetAttrTypeList(TF_Operation* operation, const char* name, TF_DataType* values, int capacity,
                                 TF_Status* status) {
  get_list<DType>(operation, name, values, capacity, status);
}

void TF_OperationGetAttrString(TF_Operation* operation, const char* name, void* value, size_t capacity,
                               TF_Status* status) {
  guarded(status, [&] { attr_as<std::string>(operation, name).copy(static_cast<char*>(value), capacity); });
}

void TF_OperationGetAttrStringList(TF_Operation* operation, const char* name, void** values, size_t* lengths,
                                   int capacity, void* storage, size_t storage_size, TF_Status* status) {
  guarded(status, [&] {
    std::span room(static_cast<char*>(storage), storage_size);
    for (const std::string& each : list_up_to<std::string>(operation, name, capacity)) {
      *values++ = store(room, each);
      *lengths++ = each.size();
    }
  });
}

void TF_OperationGetAttrShape(TF_Operation* operation, const char* name, int64_t* dims, int capacity,
                              TF_Status* status) {
  guarded(status, [&] {
    const auto shape = attr_as<Shape>(operation, name);
    std::copy_n(shape.dims().begin(), std::min(shape.rank(), capacity), dims);
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* operation, const char* name, int64_t** dims, int* num_dims,
                                  int capacity, int64_t* storage, int storage_size, TF_Status* status) {
  guarded(status, [&] {
    std::span room = span_of(storage, storage_size);
    for (const Shape& each : list_up_to<Shape>(operation, name, capacity)) {
      *dims++ = store(room, each.dims());
      *num_dims++ = each.rank();
    }
  });
}

void TF_OperationGetAttrTensor(TF_Operation* operation, const char* name, TF_Tensor** value,
                               TF_Status* status) {
  *value = guarded(status, [&] { return new TF_Tensor(from_tensor(attr_as<Tensor>(operation, name))); });
}

void TF_OperationGetAttrTensorList(TF_Operation* operation, const char* name, TF_Tensor** values,
                                   int capacity, TF_Status* status) {
  guarded(status, [&] {
    std::vector<Tensor> tensors = list_up_to<Tensor>(operation, name, capacity);
    hand_over(tensors, values);
  });
}
