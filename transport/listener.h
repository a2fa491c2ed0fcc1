#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "transport/gate.h"
#include "transport/listen_address.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace nudge {

// The address to listen on, and the check that callers must pass.
struct Entrance {
  // With an access folder every caller needs TLS and a token. Without one only loopback is
  // accepted, since whoever can connect can move a robot.
  static absl::StatusOr<Entrance> Open(const std::string& listen,
                                       const std::filesystem::path& access);

  ListenAddress address;
  std::optional<Gate> gate;
};

struct Listener {
  // The services must outlive the listener.
  static absl::StatusOr<Listener> Start(const Entrance& entrance,
                                        const std::vector<grpc::Service*>& services);

  // Gives the calls under way a moment to end, and cancels the rest.
  void Stop() const;

  std::shared_ptr<grpc::Server> server;
  std::string address;  // with the port that was really bound
};

}  // namespace nudge
