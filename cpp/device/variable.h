#pragma once

#include <atomic>
#include <string>

#include "base/tensor.h"
#include "device/resource.h"

namespace tensorrill {

// Both kinds of variable. A read is a snapshot that shares the elements; a write copies them first if a
// snapshot is still held. What makes a reference variable differ is only when plans take the snapshot.
class Variable final : public Resource {
 public:
  Variable(std::string name, DType dtype, bool is_reference)
      : name_(std::move(name)), dtype_(dtype), is_reference_(is_reference) {}

  // The scalar by which kernels find a variable.
  Tensor make_handle();
  static Variable& from_handle(const Tensor& handle);

  bool is_initialized() const { return shape_version() > 0; }
  // Unknown until initialised.
  Shape shape() const;
  // Grows whenever the shape changes.
  uint64_t shape_version() const { return shape_version_.load(std::memory_order_acquire); }

  Tensor read(DType dtype) const;
  // Copies `value`. With `keep_shape`, an initialised variable refuses another shape.
  void assign(const Tensor& value, bool keep_shape);
  // Lets `change` modify the elements, while no one else can see them.
  void update(DType dtype, FunctionRef<void(Tensor&)> change);
  // The same for a variable and its slots, which must be distinct and have one shape.
  static void update_together(std::span<Variable* const> variables, DType dtype,
                              FunctionRef<void(std::span<Tensor* const>)> change);

 private:
  void make_private();
  void check_dtype(DType dtype) const;
  void check_initialized() const;

  const std::string name_;
  const DType dtype_;
  const bool is_reference_;
  mutable Mutex mutex_;
  Tensor value_;
  std::atomic<uint64_t> shape_version_{0};
};

}  // namespace tensorrill
