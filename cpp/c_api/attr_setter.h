#pragma once

#include "c_api/graph.h"
#include "c_api/tensor.h"

namespace tensorrill::c {

// Collects attributes from their C forms, for a node or an eager op.
class AttrSetter {
 public:
  // T is int64_t, float, unsigned char for a bool, TF_DataType, or TF_Tensor*.
  template <class T>
  void set(const char* name, T value) {
    put(name, [&] { return convert(value); });
  }
  template <class T>
  void set_list(const char* name, const T* values, int count) {
    put_list(name, values, count, [&](int i) { return convert(values[i]); });
  }
  void set_string(const char* name, const void* value, size_t length) {
    put(name, [&] { return to_string(value, length); });
  }
  void set_strings(const char* name, const void* const* values, const size_t* lengths, int count) {
    put_list(name, values, count, [&](int i) { return to_string(values[i], lengths[i]); });
  }
  void set_shape(const char* name, const int64_t* dims, int num_dims) {
    put(name, [&] { return to_shape(dims, num_dims); });
  }
  void set_shapes(const char* name, const int64_t* const* dims, const int* num_dims, int count) {
    put_list(name, dims, count, [&](int i) { return to_shape(dims[i], num_dims[i]); });
  }
  void set_serialized(const char* name, const void* attr_value, size_t length) {
    put(name, [&] { return SerializedAttr{to_string(attr_value, length)}; });
  }

  void report(TF_Status* status) const {
    guarded(status, [&] { failure.rethrow(); });
  }

  Attrs attrs;
  Deferred failure;

 private:
  static int64_t convert(int64_t value) { return value; }
  static float convert(float value) { return value; }
  static bool convert(unsigned char value) { return value != 0; }
  static DType convert(TF_DataType value) { return to_dtype(value); }
  static Tensor convert(const TF_Tensor* value) { return to_tensor(value).clone(); }
  static std::string to_string(const void* bytes, size_t length) {
    return std::string(std::string_view(static_cast<const char*>(bytes), length));
  }

  template <class Make>
  void put(const char* name, const Make& make) {
    failure.attempt([&] { attrs.insert_or_assign(&required(name, "An attribute's name"), make()); });
  }
  template <class T, class Make>
  void put_list(const char* name, const T* values, int count, const Make& make) {
    put(name, [&] {
      std::vector<decltype(make(0))> list(span_of(values, count).size());
      for (int i = 0; i < count; ++i) list[i] = make(i);
      return list;
    });
  }
};

}  // namespace tensorrill::c
