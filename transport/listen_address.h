#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nudge {

// Where a server or a worker listens.
struct ListenAddress {
  // Parses HOST:PORT, where port 0 asks for a free port. `purpose` is the verb in the error
  // message.
  static absl::StatusOr<ListenAddress> Parse(const std::string& text,
                                             const char* purpose = "listen on");

  bool IsNumeric() const;

  // False for every host name, since a name may later resolve to another machine.
  bool IsLoopback() const;

  // Every numeric address of the host. For a name it blocks on the system's resolver, which is the
  // only one that nudge uses: gRPC's own knows nothing of mDNS or the rest of nsswitch.conf.
  // `give_up` is asked ten times a second meanwhile, and may throw.
  absl::StatusOr<std::vector<ListenAddress>> Resolve(
      const std::function<bool()>& give_up = {}) const;

  // Says why the address cannot be bound, which gRPC does not.
  absl::Status CheckFree() const;

  // Whether this numeric address refuses a connection, as it does when nothing listens there.
  bool IsVacant() const;

  enum class ProbeResult { kNoAnswer, kPlain, kTls };

  // Finds out whether the server at this numeric address uses TLS, by sending only the first
  // message of a handshake. It blocks for about a second at most.
  ProbeResult Probe() const;

  std::string ToString() const;

  std::string host;
  int port = 0;
};

}  // namespace nudge
