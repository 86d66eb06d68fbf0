#include "api/boundary.h"

namespace tensorrill {

void throw_public(Code code, const std::string& message) {
  switch (code) {
    case Code::kCancelled: throw CancelledError(message);
    case Code::kInvalidArgument: throw InvalidArgumentError(message);
    case Code::kDeadlineExceeded: throw DeadlineExceededError(message);
    case Code::kNotFound: throw NotFoundError(message);
    case Code::kAlreadyExists: throw AlreadyExistsError(message);
    case Code::kPermissionDenied: throw PermissionDeniedError(message);
    case Code::kResourceExhausted: throw ResourceExhaustedError(message);
    case Code::kFailedPrecondition: throw FailedPreconditionError(message);
    case Code::kAborted: throw AbortedError(message);
    case Code::kOutOfRange: throw OutOfRangeError(message);
    case Code::kUnimplemented: throw UnimplementedError(message);
    case Code::kInternal: throw InternalError(message);
    case Code::kUnavailable: throw UnavailableError(message);
    case Code::kDataLoss: throw DataLossError(message);
    case Code::kUnauthenticated: throw UnauthenticatedError(message);
    default: throw UnknownError(message);
  }
}

}  // namespace tensorrill
