#pragma once

#include <stdexcept>
#include <string>

#include "tensorrill/export.h"

namespace tensorrill {

// TensorFlow's status codes.
enum class Code {
  kCancelled = 1,
  kUnknown = 2,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// The base of all that the library throws. Its message names the op at fault, if there is one.
class TENSORRILL_API Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Code code() const noexcept { return code_; }

 private:
  Code code_;
};

template <Code kCode>
class TENSORRILL_API ErrorOf : public Error {
 public:
  explicit ErrorOf(const std::string& message) : Error(kCode, message) {}
};

using CancelledError = ErrorOf<Code::kCancelled>;
using UnknownError = ErrorOf<Code::kUnknown>;
using InvalidArgumentError = ErrorOf<Code::kInvalidArgument>;
using DeadlineExceededError = ErrorOf<Code::kDeadlineExceeded>;
using NotFoundError = ErrorOf<Code::kNotFound>;
using AlreadyExistsError = ErrorOf<Code::kAlreadyExists>;
using PermissionDeniedError = ErrorOf<Code::kPermissionDenied>;
using ResourceExhaustedError = ErrorOf<Code::kResourceExhausted>;
using FailedPreconditionError = ErrorOf<Code::kFailedPrecondition>;
using AbortedError = ErrorOf<Code::kAborted>;
using OutOfRangeError = ErrorOf<Code::kOutOfRange>;
using UnimplementedError = ErrorOf<Code::kUnimplemented>;
using InternalError = ErrorOf<Code::kInternal>;
using UnavailableError = ErrorOf<Code::kUnavailable>;
using DataLossError = ErrorOf<Code::kDataLoss>;
using UnauthenticatedError = ErrorOf<Code::kUnauthenticated>;

}  // namespace tensorrill
