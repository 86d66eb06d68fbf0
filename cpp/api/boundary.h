#pragma once

#include <new>

#include "base/error.h"

namespace tensorrill {

// As the class that stands for `code`.
[[noreturn]] void throw_public(Code code, const std::string& message);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Code code, std::string_view pattern,
                                                   const Args&... arguments) {
  throw_public(code, core::format(pattern, arguments...));
}

// Every call from the public API into the core goes through this.
template <class Body>
auto guarded(const Body& body) {
  try {
    return body();
  } catch (const core::Error& error) {
    throw_public(error.code(), error.message());
  } catch (const std::bad_alloc&) {
    throw_public(Code::kResourceExhausted, "OOM in the host's memory");
  }
}

}  // namespace tensorrill
