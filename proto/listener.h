#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/listen_address.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace nudge {

struct Listener {
  // The services must outlive the listener.
  static absl::StatusOr<Listener> Start(ListenAddress address,
                                        const std::vector<grpc::Service*>& services);

  // Gives the calls under way a moment to end, and cancels the rest.
  void Stop() const;

  std::shared_ptr<grpc::Server> server;
  std::string address;  // with the port that was really bound
};

}  // namespace nudge
