#pragma once

#include <memory>
#include <string_view>

#include "transport/gate.h"

namespace grpc {
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace nudge {

// Decides which role may call which method. Only operators may call an unknown method.
bool MayCall(Role role, std::string_view method);

// Returns TLS credentials that check each call's token before any handler sees the call. Only
// health checks need no token. It also makes the server cancel a running call within a second of
// its token being revoked.
std::shared_ptr<grpc::ServerCredentials> RequireTokens(const Gate& gate,
                                                       grpc::ServerBuilder& builder);

}  // namespace nudge
