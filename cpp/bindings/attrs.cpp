// Attributes and shapes, to and from Python.

#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "formats/node_def.h"

namespace tensorrill::core {
namespace {

int64_t to_int(py::handle value) {
  const int64_t number = PyLong_AsLongLong(steal(PyNumber_Index(value.ptr())).ptr());
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return number;
}

// Programs from Python 2 pass `size / 2` for an integer, which TensorFlow truncates.
int64_t to_truncated_int(py::handle value) {
  const bool is_real = PyIndex_Check(value.ptr()) == 0 && PyNumber_Check(value.ptr()) != 0;
  return is_real ? to_int(steal(PyNumber_Long(value.ptr()))) : to_int(value);
}

float to_float(py::handle value) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  return static_cast<float>(number);
}

bool to_bool(py::handle value) { return PyLong_Check(value.ptr()) ? to_int(value) != 0 : value.cast<bool>(); }
std::string to_string(py::handle value) { return value.cast<std::string>(); }

DType to_dtype(py::handle value) {
  return dtype_from_number(
      to_int(PyLong_Check(value.ptr()) ? value : py::object(value.attr("as_datatype_enum"))));
}

Tensor to_tensor(py::handle pair) { return copy_to_tensor(pair[py::int_(1)], to_dtype(pair[py::int_(0)])); }

template <class T>
std::vector<T> to_list(py::handle values, T (*convert_item)(py::handle)) {
  if (PyUnicode_Check(values.ptr()) || PyBytes_Check(values.ptr())) throw py::cast_error();
  std::vector<T> items;
  for (const py::handle value : values) items.push_back(convert_item(value));
  return items;
}

AttrValue convert_attr(py::handle value, AttrKind kind) {
  switch (kind) {
    case AttrKind::kInt: return to_truncated_int(value);
    case AttrKind::kFloat: return to_float(value);
    case AttrKind::kBool: return to_bool(value);
    case AttrKind::kType: return to_dtype(value);
    case AttrKind::kString: return to_string(value);
    case AttrKind::kShape: return to_shape(value);
    case AttrKind::kTensor: return to_tensor(value);
    case AttrKind::kInts: return to_list(value, to_truncated_int);
    case AttrKind::kFloats: return to_list(value, to_float);
    case AttrKind::kBools: return to_list(value, to_bool);
    case AttrKind::kTypes: return to_list(value, to_dtype);
    case AttrKind::kStrings: return to_list(value, to_string);
    case AttrKind::kShapes: return to_list(value, to_shape);
    case AttrKind::kTensors: return to_list(value, to_tensor);
    case AttrKind::kEmptyList: return EmptyList();
    default: return parse_attr_value(to_string(value));
  }
}

struct ToPython {
  py::object operator()(DType dtype) const { return py::int_(static_cast<int>(dtype)); }
  py::object operator()(const std::string& text) const { return py::bytes(text); }
  py::object operator()(const Shape& shape) const { return to_python(shape); }
  py::object operator()(const Tensor& tensor) const {
    return py::make_tuple((*this)(tensor.dtype()), to_array(tensor));
  }
  py::object operator()(EmptyList) const { return py::list(); }
  py::object operator()(const OpaqueAttr& opaque) const { return py::bytes(opaque.bytes); }
  template <class T>
    requires std::is_arithmetic_v<T>
  py::object operator()(T number) const {
    return py::cast(number);
  }
  template <class T>
  py::object operator()(const std::vector<T>& items) const {
    py::list list;
    for (const T& item : items) list.append((*this)(item));
    return list;
  }
};

}  // namespace

py::object to_python(const Shape& shape) {
  if (!shape.has_rank()) return py::none();
  py::tuple dims(shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    dims[axis] = shape[axis] == kUnknown ? py::object(py::none()) : py::int_(shape[axis]);
  }
  return dims;
}

Shape to_shape(py::handle dims) {
  if (dims.is_none()) return Shape::unknown();
  Shape shape;
  for (const py::handle dim : dims) shape.dims().push_back(dim.is_none() ? kUnknown : to_int(dim));
  shape.validate();
  return shape;
}

AttrValue to_attr(py::handle value, AttrKind kind, std::string_view name) {
  const auto mismatch = [&] {
    return py::type_error(
        format("Expected {} for argument '{}' not {}.", kind, name, std::string(py::repr(value))));
  };
  try {
    return convert_attr(value, kind);
  } catch (const py::cast_error&) {
    throw mismatch();
  } catch (const py::error_already_set& error) {
    if (error.matches(PyExc_TypeError) || error.matches(PyExc_AttributeError)) throw mismatch();
    if (error.matches(PyExc_OverflowError))
      throw py::value_error(format("Argument '{}' does not fit 64 bits.", name));
    throw;
  }
}

py::object to_python(const AttrValue& value) { return std::visit(ToPython(), value); }

}  // namespace tensorrill::core
