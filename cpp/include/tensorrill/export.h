#pragma once

// Marks what the shared library exports.
#define TENSORRILL_API __attribute__((visibility("default")))

// What the public classes hold. None of it is part of the API.
namespace tensorrill::detail {
struct Access;
struct CallState;
struct GraphState;
struct PartialRunState;
struct SessionState;
}  // namespace tensorrill::detail
