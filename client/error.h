#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace nudge {

// The only exception that the client libraries throw. Its message gives the cause and the fix.
class Error : public std::runtime_error {
 public:
  explicit Error(const absl::Status& status)
      : std::runtime_error(std::string(status.message())), code_(status.code()) {}

  // As in gRPC. kUnavailable and kDeadlineExceeded are worth trying again.
  absl::StatusCode code() const { return code_; }

 private:
  absl::StatusCode code_;
};

// Turns a failed status into an Error, for classes such as Bundle, Policy and Actor.
inline void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw Error(status);
}

template <typename T>
T OrThrow(absl::StatusOr<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

}  // namespace nudge
