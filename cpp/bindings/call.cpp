#include "bindings/call.h"

#include <algorithm>

#include "bindings/arrays.h"
#include "bindings/elements.h"

namespace tensorrill::core {
namespace {

// Turns a list that holds itself into RecursionError.
class RecursionGuard {
 public:
  RecursionGuard() {
    if (Py_EnterRecursiveCall(" in the fetches") != 0) throw py::error_already_set();
  }
  RecursionGuard(const RecursionGuard&) = delete;
  RecursionGuard& operator=(const RecursionGuard&) = delete;
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
};

void check_fetchable(py::handle operation) {
  const OperationObject* op = as_operation(operation);
  if (op != nullptr && op->is_unfetchable) {
    const auto name = operation.attr("name").cast<std::string>();
    throw py::value_error(format("Operation '{}' has been marked as not fetchable.", name));
  }
}

}  // namespace

void Call::add_fetches(py::handle fetches) {
  using enum Part::Kind;
  if (const TensorObject* tensor = as_tensor(fetches); tensor != nullptr && tensor->core == &graph_) {
    check_fetchable(tensor->op);
    request.fetches.push_back(tensor->output);
    return parts_.push_back({kValue, 0});
  }
  if (const OperationObject* op = as_operation(fetches); op != nullptr && op->core == &graph_) {
    check_fetchable(fetches);
    request.targets.push_back(op->id);
    return parts_.push_back({kNone, 0});
  }
  const RecursionGuard guard;
  PyObject* raw = fetches.ptr();
  py::object items;
  if (PyList_CheckExact(raw) || PyTuple_CheckExact(raw)) {
    items = steal(PySequence_Tuple(raw));
    parts_.push_back({PyList_CheckExact(raw) ? kList : kTuple, py::len(items)});
  } else if (PyDict_CheckExact(raw)) {
    kept_.push_back(steal(PyDict_Keys(raw)));
    items = steal(PyDict_Values(raw));
    parts_.push_back({kDict, py::len(kept_.back())});
  } else {
    const py::tuple expanded = session_.attr("_expand_fetch")(fetches);
    kept_.push_back(expanded[1]);
    parts_.push_back({kCustom, 0});
    return add_fetches(expanded[0]);
  }
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(items.ptr()); ++i) {
    add_fetches(PySequence_Fast_GET_ITEM(items.ptr(), i));
  }
}

void Call::add_feeds(py::handle feed_dict) {
  if (feed_dict.is_none()) return;
  const py::dict entries = py::reinterpret_borrow<py::object>(feed_dict);
  feeds.reserve(entries.size());
  for (const auto [key, value] : entries) {
    const py::object held = py::reinterpret_borrow<py::object>(value);
    const TensorObject* tensor = as_tensor(key);
    if (tensor != nullptr && tensor->core == &graph_) {
      add_feed(key, held);
      continue;
    }
    for (const py::handle pair : session_.attr("_expand_feed")(key, held)) {
      add_feed(pair[py::int_(0)], pair[py::int_(1)]);
    }
  }
}

void Call::add_feed(py::handle key, py::handle value) {
  const TensorObject* tensor = as_tensor(key);
  if (tensor == nullptr || tensor->core != &graph_)
    throw py::type_error("Cannot interpret feed_dict key as Tensor");
  if (tensor->is_unfeedable) {
    throw py::value_error(format("Tensor {} may not be fed.", std::string(py::str(key))));
  }
  const Output output = tensor->output;
  const DType dtype = graph_.info(output).dtype;
  auto source = py::reinterpret_borrow<py::object>(value);
  Tensor feed = try_borrow(source, dtype);
  if (!feed) {
    source = session_.attr("_convert_feed")(key, value);
    feed = try_borrow(source, dtype);
    if (!feed) feed = copy_to_tensor(source, dtype);
  }
  if (!compatible(feed.shape(), graph_.info(output).shape)) {
    session_.attr("_refuse_shape")(key, to_python(feed.shape()));
  }
  if (feed.is_borrowed()) kept_.push_back(std::move(source));

  // Sorted, so that the order of a dict makes no second plan. A tensor named twice takes its last value.
  const auto* place = std::ranges::lower_bound(request.feeds, output);
  const auto position = place - request.feeds.begin();
  if (place != request.feeds.end() && *place == output) {
    feeds[position] = std::move(feed);
  } else {
    request.feeds.insert(position, output);
    feeds.insert(feeds.begin() + position, std::move(feed));
  }
}

py::object Call::build_results(std::span<Tensor> results) { return build(results); }

py::object Call::build(std::span<Tensor>& results) {
  using enum Part::Kind;
  const auto [kind, size] = parts_[next_part_++];
  if (kind == kNone) return py::none();
  if (kind == kValue) {
    Tensor& result = results.front();
    results = results.subspan(1);
    return to_result(std::move(result));
  }
  if (kind == kCustom) {
    const py::object& builder = kept_[next_kept_++];
    py::object inner = build(results);
    return builder.is_none() ? inner : builder(inner);
  }
  if (kind == kDict) {
    py::dict dict;
    for (const py::handle key : kept_[next_kept_++]) dict[key] = build(results);
    return dict;
  }
  py::list list(size);
  for (size_t i = 0; i < size; ++i) PyList_SET_ITEM(list.ptr(), i, build(results).release().ptr());
  return kind == kList ? py::object(std::move(list)) : py::tuple(list);
}

}  // namespace tensorrill::core
