#pragma once

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define NUDGE_RETURN_IF_ERROR(expression)                               \
  do {                                                                  \
    if (absl::Status nudge_status = (expression); !nudge_status.ok()) { \
      return nudge_status;                                              \
    }                                                                   \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define NUDGE_ASSIGN_OR_RETURN(target, ...) \
  NUDGE_ASSIGN_THROUGH(NUDGE_JOIN(nudge_result_, __LINE__), target, __VA_ARGS__)
#define NUDGE_ASSIGN_THROUGH(result, target, ...) \
  auto result = (__VA_ARGS__);                    \
  if (!result.ok()) return result.status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define NUDGE_JOIN(a, b) NUDGE_JOIN_TOKENS(a, b)
#define NUDGE_JOIN_TOKENS(a, b) a##b

namespace nudge {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// Says where a failure happened, as "place: message".
inline absl::Status At(const std::string& place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

template <typename T>
absl::StatusOr<T> At(const std::string& place, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return At(place, result.status());
}

}  // namespace nudge
