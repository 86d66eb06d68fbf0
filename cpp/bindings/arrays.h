#pragma once

#include "base/tensor.h"
#include "bindings/bindings.h"

// Between tensors and NumPy.
namespace tensorrill::core {

void import_numpy();

// `value` as a tensor, if it already is a number or an array that needs no conversion; else an empty tensor.
// An array's numbers are borrowed.
Tensor try_borrow(py::handle value, DType dtype);

// A copy of a Python number, or of an array in the NumPy form of `dtype`.
Tensor copy_to_tensor(py::handle value, DType dtype);

// Takes over the elements if nothing else refers to them, and otherwise copies them.
py::object to_array(Tensor tensor);
// Likewise, but a scalar becomes a NumPy scalar, or bytes.
py::object to_result(Tensor tensor);

}  // namespace tensorrill::core
