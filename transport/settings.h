// What both ends of a connection must agree on.
#pragma once

#include <grpcpp/support/status.h>

#include <cstddef>
#include <string>

#include "absl/status/status.h"

namespace nudge {

inline constexpr int kProtocolVersion = 1;

// gRPC's default limit of 4 MiB is too small for a large actor.
inline constexpr int kMaxMessageBytes = 64 << 20;

// Clients close a batch of records at this size, so that one commit stays short.
inline constexpr std::size_t kUploadBytes = 1 << 20;

// Each end pings this often, and gives up on a peer that has not answered within the timeout.
inline constexpr int kKeepaliveMs = 5'000;
inline constexpr int kKeepaliveTimeoutMs = 10'000;

// Newer versions of gRPC take the ping timeout from this argument, whose default is a minute.
inline constexpr const char* kPingTimeoutArgument = "grpc.http2.ping_timeout_ms";

// The two libraries number their codes alike.
inline grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace nudge
