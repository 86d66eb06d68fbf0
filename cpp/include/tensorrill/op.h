// Ops of the host's own. This header needs no library, so one plug-in loads in C++, C and Python.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "tensorrill/dtype.h"
#include "tensorrill/error.h"
#include "tensorrill/shape.h"

namespace tensorrill {

// What shape rules and kernels both see of a node. Inputs and outputs are numbered through all list
// arguments. A bad number, name or type throws; let that pass.
class OpContext {
 public:
  // T is int64_t, float, bool, DType or std::string, or a std::vector of one of those.
  template <class T>
  const T& attr(std::string_view name) const {
    return *static_cast<const T*>(find_attr(name, typeid(T)));
  }
  virtual Shape shape_attr(std::string_view name) const = 0;

  virtual int num_inputs() const = 0;
  virtual int num_outputs() const = 0;
  virtual DType input_dtype(int i) const = 0;
  virtual DType output_dtype(int i) const = 0;

 protected:
  ~OpContext() = default;

 private:
  virtual const void* find_attr(std::string_view name, const std::type_info& type) const = 0;
};

// A shape rule runs when a node is added, with what is known then, and again before a kernel sees new shapes.
class ShapeContext : public OpContext {
 public:
  virtual Shape input_shape(int i) const = 0;
  // The elements of an integer input that decides a shape, if they are known.
  virtual std::optional<std::vector<int64_t>> input_ints(int i) const = 0;
  virtual void set_output_shape(int i, const Shape& shape) = 0;

 protected:
  ~ShapeContext() = default;
};

// A kernel runs on the CPU, perhaps on several threads at once. What it gets here is valid until it returns.
class KernelContext : public OpContext {
 public:
  virtual std::span<const int64_t> input_dims(int i) const = 0;
  template <Element T>
  std::span<const T> input(int i) const {
    const std::span<const std::byte> bytes = input_bytes(i, kDTypeOf<T>);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  // An output whose shape the rule gave in full. The kernel must set every element.
  template <Element T>
  std::span<T> output(int i) {
    const std::span<std::byte> bytes = output_bytes(i, kDTypeOf<T>);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  // Any other output needs this first.
  virtual void allocate_output(int i, const Shape& shape) = 0;

  // For the dtypes that have no C++ type.
  virtual std::span<const std::byte> input_bytes(int i, DType dtype) const = 0;
  virtual std::span<std::byte> output_bytes(int i, DType dtype) = 0;

  // Calls `body(begin, end)` on ranges that cover [0, count), on the session's threads if that pays.
  virtual void parallel_for(int64_t count, double cycles_per_item,
                            const std::function<void(int64_t, int64_t)>& body) const = 0;

 protected:
  ~KernelContext() = default;
};

// The rule and the kernel report a failure by throwing. An `Error` keeps its code.
struct CustomOp {
  std::string signature = {};  // "Scale(x: T) -> (y: T)"
  std::string attrs = {};      // "T: float32 | float64; factor: float = 2"
  // Without a rule, every output's shape is unknown.
  std::function<void(ShapeContext&)> shape_rule = {};
  std::function<void(KernelContext&)> kernel = {};
  // Otherwise, a node whose inputs are constants may run only once.
  bool is_stateful = false;
};

}  // namespace tensorrill

// Opens the function by which a plug-in lists its ops:
//   TENSORRILL_PLUGIN(ops) { ops.push_back(scale_op()); }
// The number in its name changes whenever the layout of anything in this header does.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENSORRILL_PLUGIN(ops) \
  extern "C" TENSORRILL_API void tensorrill_plugin_1(std::vector<tensorrill::CustomOp>& ops)
// NOLINTEND(bugprone-macro-parentheses)
