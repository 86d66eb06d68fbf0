#include "device/variable.h"

#include <mutex>

namespace tensorrill {

Tensor Variable::make_handle() { return Tensor::scalar<Variable*>(this); }

Variable& Variable::from_handle(const Tensor& handle) {
  const bool is_handle = handle.dtype() == DType::kResource && handle.size() == 1;
  Variable* variable = is_handle ? *handle.data<Variable*>() : nullptr;
  if (variable == nullptr) fail(Code::kInvalidArgument, "The first input does not refer to a variable");
  return *variable;
}

Shape Variable::shape() const {
  const std::lock_guard lock(mutex_);
  return value_ ? value_.shape() : Shape::unknown();
}

Tensor Variable::read(DType dtype) const {
  check_dtype(dtype);
  const std::lock_guard lock(mutex_);
  check_initialized();
  return value_;
}

void Variable::assign(const Tensor& value, bool keep_shape) {
  check_dtype(value.dtype());
  const std::lock_guard lock(mutex_);
  const bool same_shape = value_ && value_.shape() == value.shape();
  if (value_ && keep_shape && !same_shape) {
    fail(Code::kInvalidArgument,
         "Assign requires shapes of both tensors to match. lhs shape= {} rhs shape= {}", value_.shape(),
         value.shape());
  }
  if (same_shape && value_.is_sole_owner()) {
    value_.forget_derived();
    copy_elements(dtype_, value.data(), value_.data(), value.size());
  } else {
    value_ = value.clone();
  }
  if (!same_shape) ++shape_version_;
}

void Variable::update(DType dtype, FunctionRef<void(Tensor&)> change) {
  check_dtype(dtype);
  const std::lock_guard lock(mutex_);
  check_initialized();
  if (!value_.is_sole_owner()) value_ = value_.clone();
  value_.forget_derived();
  change(value_);
}

void Variable::check_dtype(DType dtype) const {
  if (dtype == dtype_) return;
  fail(Code::kInvalidArgument, "Trying to access variable {} with wrong dtype. Expected {} got {}", name_,
       dtype_, dtype);
}

void Variable::check_initialized() const {
  if (value_) return;
  if (is_reference_) fail(Code::kFailedPrecondition, "Attempting to use uninitialized value {}", name_);
  fail(Code::kFailedPrecondition, "Error while reading resource variable {}. The variable is uninitialized.",
       name_);
}

}  // namespace tensorrill
