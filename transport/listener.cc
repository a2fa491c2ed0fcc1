#include "transport/listener.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "domain/status_macros.h"
#include "transport/authorizer.h"
#include "transport/safe_exit.h"
#include "transport/settings.h"

namespace nudge {

absl::StatusOr<Entrance> Entrance::Open(const std::string& listen,
                                        const std::filesystem::path& access) {
  Entrance entrance;
  NUDGE_ASSIGN_OR_RETURN(entrance.address, ListenAddress::Parse(listen));
  if (!access.empty()) {
    NUDGE_ASSIGN_OR_RETURN(entrance.gate, Gate::Open(access));
  } else if (!entrance.address.IsLoopback()) {
    return Invalid("cannot listen on '", listen, "': only loopback is served without TLS and",
                   " tokens; run `nudge-server access init DIR`, then give the server --access DIR",
                   " and workers --access DIR/worker");
  }
  return entrance;
}

absl::StatusOr<Listener> Listener::Start(const Entrance& entrance,
                                         const std::vector<grpc::Service*>& services) {
  KeepOpenSslThroughExit();
  ListenAddress address = entrance.address;
  NUDGE_RETURN_IF_ERROR(address.CheckFree());
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // or two servers would share a port
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  builder.AddChannelArgument(kPingTimeoutArgument, kKeepaliveTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kKeepaliveMs / 2);
  int port = 0;
  const auto security =
      entrance.gate ? RequireTokens(*entrance.gate, builder) : grpc::InsecureServerCredentials();
  builder.AddListeningPort(address.ToString(), security, &port);
  for (grpc::Service* service : services) builder.RegisterService(service);
  std::shared_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr || port == 0) {
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", address.ToString()));
  }
  address.port = port;
  return Listener{std::move(server), address.ToString()};
}

void Listener::Stop() const {
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
}

}  // namespace nudge
