#pragma once

#include <memory>
#include <string_view>

#include "transport/gate.h"

namespace grpc {
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace nudge {

// The one rule of who may call what. A method that it has not heard of is for operators alone.
bool MayCall(Role role, std::string_view method);

// Gives TLS credentials that check each call's token before any handler sees the call; only health
// checks need none. It also makes the builder's server end, within a second, the calls under way
// whose token is revoked.
std::shared_ptr<grpc::ServerCredentials> RequireTokens(const Gate& gate,
                                                       grpc::ServerBuilder& builder);

}  // namespace nudge
