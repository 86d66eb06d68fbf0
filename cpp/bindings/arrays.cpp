#include "bindings/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

namespace tensorrill::core {
namespace {

// Up to here, copying a result is cheaper than wrapping it.
constexpr size_t kCopiedBytes = 1024;

// Quantized tensors cross as the integers that store them.
int numpy_type(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return NPY_FLOAT16;
    case DType::kFloat32: return NPY_FLOAT32;
    case DType::kFloat64: return NPY_FLOAT64;
    case DType::kInt8:
    case DType::kQInt8: return NPY_INT8;
    case DType::kInt16:
    case DType::kQInt16: return NPY_INT16;
    case DType::kInt32:
    case DType::kQInt32: return NPY_INT32;
    case DType::kInt64: return NPY_INT64;
    case DType::kUInt8:
    case DType::kQUInt8: return NPY_UINT8;
    case DType::kUInt16:
    case DType::kQUInt16: return NPY_UINT16;
    case DType::kUInt32: return NPY_UINT32;
    case DType::kUInt64: return NPY_UINT64;
    case DType::kBool: return NPY_BOOL;
    case DType::kComplex64: return NPY_COMPLEX64;
    case DType::kComplex128: return NPY_COMPLEX128;
    case DType::kString: return NPY_OBJECT;
    default: return NPY_NOTYPE;
  }
}

// A new reference.
PyArray_Descr* descriptor(DType dtype) {
  if (dtype == DType::kBFloat16) {
    const py::object type = py::module_::import("ml_dtypes").attr("bfloat16");
    return PyArray_DescrFromTypeObject(type.ptr());
  }
  if (numpy_type(dtype) == NPY_NOTYPE) throw py::type_error(format("A {} tensor has no NumPy form", dtype));
  return PyArray_DescrFromType(numpy_type(dtype));
}

PyArrayObject* as_array(py::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

Shape shape_of(PyArrayObject* array) {
  return Dims(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
}

Tensor to_strings(PyArrayObject* array) {
  Tensor tensor(DType::kString, shape_of(array));
  auto* const* objects = static_cast<PyObject* const*>(PyArray_DATA(array));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const py::handle item = objects[i] != nullptr ? objects[i] : Py_None;
    if (!PyBytes_Check(item.ptr()) && !PyUnicode_Check(item.ptr()) && !PyByteArray_Check(item.ptr())) {
      throw py::type_error(format("Expected binary or unicode string, got {}", std::string(py::repr(item))));
    }
    tensor.data<std::string>()[i] =
        PyUnicode_Check(item.ptr()) ? std::string(py::str(item)) : item.cast<std::string>();
  }
  return tensor;
}

template <class T>
Tensor converted_scalar(T value, DType dtype) {
  return Tensor::borrow(dtype_of<T>(), {}, &value).converted(dtype);
}

// Only where no range or rounding rule needs thought.
Tensor try_number(PyObject* value, DType dtype) {
  const bool is_float = dtype == DType::kFloat32 || dtype == DType::kFloat64;
  if (PyFloat_CheckExact(value) && is_float) return converted_scalar(PyFloat_AS_DOUBLE(value), dtype);
  if (PyBool_Check(value) && dtype == DType::kBool) return Tensor::scalar(value == Py_True);
  if (PyLong_CheckExact(value) && (is_float || dtype == DType::kInt32 || dtype == DType::kInt64)) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow == 0 && number == static_cast<int32_t>(number)) return converted_scalar(number, dtype);
  }
  return {};
}

py::object new_array(const Tensor& tensor, void* data) {
  const SmallVector<npy_intp, 5> dims(tensor.shape().dims().begin(), tensor.shape().dims().end());
  return steal(PyArray_NewFromDescr(&PyArray_Type, descriptor(tensor.dtype()), tensor.shape().rank(),
                                    dims.data(), nullptr, data, data != nullptr ? NPY_ARRAY_CARRAY : 0,
                                    nullptr));
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw py::error_already_set();
}

Tensor try_borrow(py::handle value, DType dtype) {
  if (!PyArray_Check(value.ptr())) return try_number(value.ptr(), dtype);
  PyArrayObject* array = as_array(value);
  if (PyArray_TYPE(array) != numpy_type(dtype) || !PyArray_ISCARRAY_RO(array)) return {};
  return dtype == DType::kString ? to_strings(array)
                                 : Tensor::borrow(dtype, shape_of(array), PyArray_DATA(array));
}

Tensor copy_to_tensor(py::handle value, DType dtype) {
  if (PyFloat_CheckExact(value.ptr())) return converted_scalar(PyFloat_AS_DOUBLE(value.ptr()), dtype);
  if (Tensor tensor = try_borrow(value, dtype)) return tensor.is_borrowed() ? tensor.clone() : tensor;
  const py::object packed = steal(PyArray_FromAny(value.ptr(), descriptor(dtype), 0, 0,
                                                  NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST, nullptr));
  PyArrayObject* array = as_array(packed);
  if (dtype == DType::kString) return to_strings(array);
  return Tensor::borrow(dtype, shape_of(array), PyArray_DATA(array)).clone();
}

py::object to_array(Tensor tensor) {
  if (tensor.dtype() == DType::kString) {
    py::object array = new_array(tensor, nullptr);
    auto** objects = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
    for (int64_t i = 0; i < tensor.size(); ++i) {
      Py_XSETREF(objects[i], py::bytes(tensor.data<std::string>()[i]).release().ptr());
    }
    return array;
  }
  if (tensor.bytes() <= kCopiedBytes || !tensor.is_sole_owner()) {
    py::object array = new_array(tensor, nullptr);
    copy_elements(tensor.dtype(), tensor.data(), PyArray_DATA(as_array(array)), tensor.size());
    return array;
  }
  py::object array = new_array(tensor, tensor.data());
  py::capsule owner(new Tensor(std::move(tensor)), [](void* held) { delete static_cast<Tensor*>(held); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw py::error_already_set();
  return array;
}

py::object to_result(Tensor tensor) {
  if (tensor.shape().rank() > 0) return to_array(std::move(tensor));
  if (tensor.dtype() == DType::kString) return py::bytes(*tensor.data<std::string>());
  const py::object type = steal(reinterpret_cast<PyObject*>(descriptor(tensor.dtype())));
  return steal(PyArray_Scalar(tensor.data(), reinterpret_cast<PyArray_Descr*>(type.ptr()), nullptr));
}

}  // namespace tensorrill::core
