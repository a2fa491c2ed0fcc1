#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <optional>

#include "server/rpc/services.h"
#include "storage/fork.h"
#include "storage/offline/file_header.h"
#include "transport/listener.h"

namespace nudge {
namespace {

// A database that was copied or restored may be readable by others. The folder's own permissions
// are left alone, since it may have other uses.
void MakeDatabasePrivate(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    if (!file.filename().string().starts_with(storage::kDatabaseName)) continue;
    fs::permissions(file, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                    error);
    if (error) spdlog::warn("cannot make {} private: {}", file.string(), error.message());
  }
}

}  // namespace

// Each part uses only those above it.
struct Server::Parts {
  std::atomic<bool> stopping = false;
  Catalog catalog;
  std::unique_ptr<storage::Database> database;
  std::optional<TaskRegistry> registry;
  std::optional<Pipeline> pipeline;
  std::optional<Operations> operations;
  std::unique_ptr<grpc::Service> operator_service;
  std::unique_ptr<grpc::Service> robot_service;
  Listener listener;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options) {
  NUDGE_ASSIGN_OR_RETURN(const Entrance entrance, Entrance::Open(options.listen, options.access));
  auto parts = std::make_unique<Parts>();
  const WorkerOptions workers = {
      .addresses = options.workers,
      .give_up = [&stopping = parts->stopping] { return stopping.load(); },
      .notify = [](const std::string& line) { spdlog::warn("{}", line); },
      .credentials = entrance.gate ? entrance.gate->folder().own_credentials() : ""};
  NUDGE_ASSIGN_OR_RETURN(parts->catalog, Catalog::Load(options.policies, options.device, workers));
  NUDGE_ASSIGN_OR_RETURN(parts->database, storage::Database::Open(options.data));
  MakeDatabasePrivate(options.data);
  NUDGE_RETURN_IF_ERROR(entrance.address.CheckFree());
  storage::Database& database = *parts->database;
  database.Write(storage::AbandonForks).IgnoreError();  // the server must start on a full disk
  TaskRegistry& registry = parts->registry.emplace(database, parts->catalog);
  NUDGE_RETURN_IF_ERROR(registry.Load());
  Pipeline& pipeline = parts->pipeline.emplace(database, registry, options.learner);
  parts->operator_service =
      MakeOperatorService(parts->operations.emplace(database, parts->catalog, registry, pipeline));
  parts->robot_service = MakeRobotService(database, registry, pipeline);

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  NUDGE_ASSIGN_OR_RETURN(parts->listener, Listener::Start(entrance, {parts->operator_service.get(),
                                                                     parts->robot_service.get()}));
  const std::string bound = parts->listener.address;
  return std::unique_ptr<Server>(new Server(std::move(parts), bound));
}

Server::Server(std::unique_ptr<Parts> parts, std::string address)
    : parts_(std::move(parts)), address_(std::move(address)) {}

Server::~Server() {
  Interrupt();
  parts_->listener.Stop();
}

Operations& Server::operations() { return *parts_->operations; }
TaskRegistry& Server::registry() { return *parts_->registry; }
storage::Database& Server::database() { return *parts_->database; }

void Server::Interrupt() {
  parts_->stopping = true;
  parts_->pipeline->Stop();
}

}  // namespace nudge
