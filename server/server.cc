#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <optional>

#include "proto/transport.h"
#include "server/listen_address.h"
#include "server/services.h"

namespace nudge {
namespace {

// Robots' streams never end by themselves, so this is only for operators' calls.
constexpr std::chrono::milliseconds kShutdownGrace(100);

void Configure(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // or two servers would share a port
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kKeepaliveMs / 2);
}

}  // namespace

// Each part uses only those above it.
struct Server::Parts {
  Catalog catalog;
  std::unique_ptr<storage::Database> database;
  std::optional<Roster> roster;
  std::optional<Pipeline> pipeline;
  std::optional<Operations> operations;
  std::unique_ptr<grpc::Service> operator_service;
  std::unique_ptr<grpc::Service> robot_service;
  std::unique_ptr<grpc::Server> grpc;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  NUDGE_ASSIGN_OR_RETURN(ListenAddress address, ListenAddress::Parse(options.listen));
  auto parts = std::make_unique<Parts>();
  NUDGE_ASSIGN_OR_RETURN(parts->catalog, Catalog::Load(options.policies, options.learner.device));
  NUDGE_ASSIGN_OR_RETURN(parts->database, storage::Database::Open(options.data));
  NUDGE_RETURN_IF_ERROR(address.CheckFree());
  storage::Database& database = *parts->database;
  Roster& roster = parts->roster.emplace(database, parts->catalog);
  NUDGE_RETURN_IF_ERROR(roster.Load());
  Pipeline& pipeline = parts->pipeline.emplace(database, roster, options.learner);
  parts->operator_service =
      MakeOperatorService(parts->operations.emplace(database, parts->catalog, roster, pipeline));
  parts->robot_service = MakeRobotService(database, roster, pipeline);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder);
  int port = 0;
  builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(parts->operator_service.get());
  builder.RegisterService(parts->robot_service.get());
  parts->grpc = builder.BuildAndStart();
  if (parts->grpc == nullptr || port == 0) {
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", address.ToString()));
  }
  address.port = port;
  return std::unique_ptr<Server>(new Server(std::move(parts), address.ToString()));
}

Server::Server(std::unique_ptr<Parts> parts, std::string address)
    : parts_(std::move(parts)), address_(std::move(address)) {}

Server::~Server() {
  parts_->pipeline->Stop();
  parts_->grpc->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace nudge
