#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "actor/learning/options.h"

namespace nudge {

class Operations;
class TaskRegistry;
namespace storage {
class Database;
}

struct ServerOptions {
  std::filesystem::path data;
  std::vector<std::filesystem::path> policies;
  std::vector<std::string> workers;  // their addresses; each serves one of the policies
  std::string listen = "127.0.0.1:7470";
  std::string device = "cpu";  // for aoti policies, as LibTorch names it
  LearnerOptions learner;
  std::filesystem::path access;  // the folder of certificates and tokens; if empty, loopback only
};

// The whole server. It serves from Start until it is destroyed, and carries on with whatever
// sessions the data folder has running.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options);

  // Abandons background work, closes the streams and commits what has arrived.
  ~Server();

  // With the port that was really bound.
  const std::string& address() const { return address_; }

  // For another front end, such as the console, which must be destroyed before the server.
  Operations& operations();
  TaskRegistry& registry();
  storage::Database& database();

  // Stops background work permanently, which unblocks the calls that wait for it.
  void Interrupt();

 private:
  struct Parts;

  Server(std::unique_ptr<Parts> parts, std::string address);

  std::unique_ptr<Parts> parts_;
  std::string address_;
};

}  // namespace nudge
