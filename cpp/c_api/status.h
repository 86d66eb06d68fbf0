#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tensorflow/c/c_api.h"
#include "tensorrill/error.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

namespace tensorrill::c {

// Call it while handling an exception. `status` may be null.
void report_current_exception(TF_Status* status) noexcept;

// Every C function that could throw does its work in this. On failure it returns zero or null.
template <class Body>
auto guarded(TF_Status* status, const Body& body) noexcept -> std::invoke_result_t<Body> {
  if (status != nullptr) {
    status->code = TF_OK;
    status->message.clear();
  }
  try {
    return body();
  } catch (...) {
    report_current_exception(status);
    return std::invoke_result_t<Body>();  // NOLINT(bugprone-invalid-enum-default-initialization)
  }
}

// The first failure among calls that have no status, for a later call that has one.
class Deferred {
 public:
  template <class Body>
  void attempt(const Body& body) noexcept {
    if (status_.code == TF_OK) guarded(&status_, body);
  }
  void rethrow() const {
    if (status_.code != TF_OK) throw Error(static_cast<Code>(status_.code), status_.message);
  }

 private:
  TF_Status status_;
};

[[noreturn]] void refuse_null(const char* what);

// For what a host may well pass as null, having not checked the call that made it.
template <class T>
T& required(T* pointer, const char* what) {
  if (pointer == nullptr) refuse_null(what);
  return *pointer;
}

template <class T>
std::span<T> span_of(T* items, int count) {
  if (count < 0 || (count > 0 && items == nullptr))
    throw InvalidArgumentError("A list is null, or its length is negative");
  return {items, static_cast<size_t>(count)};
}

}  // namespace tensorrill::c
