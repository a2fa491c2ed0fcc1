#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/server.h"
#include "transport/listener.h"

namespace nudge::console {

class DashboardCache;
class HttpServer;

inline constexpr const char* kOff = "off";
inline constexpr const char* kUsualAddress = "127.0.0.1:7480";

// Where the console is to listen. It is settled before the server starts, so that a mistake shows
// at once.
struct Placement {
  // `asked` is IP:PORT, kOff or empty. If empty it is the usual address, or a free port if that is
  // taken or the server itself listens on a free one: a console that nobody asked for must neither
  // stop a server nor take the usual port for one that is short-lived.
  static absl::StatusOr<Placement> Settle(const std::string& asked, const ServerOptions& options);

  std::optional<Entrance> entrance;  // empty if it is off
  bool asked_for = false;
};

// The page, its API, /metrics and /healthz. It must not outlive the server.
class Console {
 public:
  // Gives null if the console is off.
  static absl::StatusOr<std::unique_ptr<Console>> Start(Placement placement, Server& server,
                                                        const ServerOptions& options);

  // Waits for the calls under way, so interrupt the server first.
  ~Console();

  // For a browser on this machine.
  const std::string& url() const { return url_; }

 private:
  Console();

  std::unique_ptr<DashboardCache> dashboard_;
  std::unique_ptr<HttpServer> http_;
  std::string url_;
};

}  // namespace nudge::console
