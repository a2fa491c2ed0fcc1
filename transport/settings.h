// What both ends of a connection must agree on.
#pragma once

#include <grpcpp/support/status.h>

#include <cstddef>
#include <memory>
#include <string>

#include "absl/status/status.h"

namespace grpc {
class Channel;
}

namespace nudge {

inline constexpr int kProtocolVersion = 1;

// gRPC's own limit of 4 MiB is below a wide actor.
inline constexpr int kMaxMessageBytes = 64 << 20;

// Clients close a batch of records at this size, so that one commit stays short.
inline constexpr std::size_t kUploadBytes = 1 << 20;

// Each end pings this often, and gives up on a peer that has not answered within the timeout.
inline constexpr int kKeepaliveMs = 5'000;
inline constexpr int kKeepaliveTimeoutMs = 10'000;

// Newer gRPC times a ping by this argument, and would otherwise wait a minute.
inline constexpr const char* kPingTimeoutArgument = "grpc.http2.ping_timeout_ms";

// A connection of its own that ignores proxy variables and retries at least once a second.
std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address);

// The two libraries number their codes alike.
grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

}  // namespace nudge
