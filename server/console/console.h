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

// Where the console will listen. This is decided before the server starts, so that a bad address is
// reported at once.
struct Placement {
  // `asked` is IP:PORT, kOff or empty. Empty means the default address, with a free port instead if
  // the default one is in use or the server itself was given port 0. That way a busy port never
  // stops the server, and a temporary server never occupies the default port.
  static absl::StatusOr<Placement> Settle(const std::string& asked, const ServerOptions& options);

  std::optional<Entrance> entrance;  // empty if it is off
  bool asked_for = false;
};

// The page, its API, /metrics and /healthz. It must not outlive the server.
class Console {
 public:
  // Returns null if the console is off.
  static absl::StatusOr<std::unique_ptr<Console>> Start(Placement placement, Server& server,
                                                        const ServerOptions& options);

  // Waits for the calls under way, so interrupt the server first.
  ~Console();

  // The URL for a browser on the server's computer.
  const std::string& url() const { return url_; }

 private:
  Console();

  std::unique_ptr<DashboardCache> dashboard_;
  std::unique_ptr<HttpServer> http_;
  std::string url_;
};

}  // namespace nudge::console
