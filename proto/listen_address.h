#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace nudge {

struct ListenAddress {
  // Takes HOST:PORT, where port 0 asks for a free one. Refuses any host but loopback, since
  // whoever can connect can move a robot. `purpose` is for the message.
  static absl::StatusOr<ListenAddress> Parse(const std::string& text,
                                             const char* purpose = "listen on");

  // Says why the address cannot be bound, which gRPC does not.
  absl::Status CheckFree() const;

  std::string ToString() const;

  std::string host;  // numeric
  int port = 0;
};

}  // namespace nudge
