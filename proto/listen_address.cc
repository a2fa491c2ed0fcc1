#include "proto/listen_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/numbers.h"
#include "domain/status_macros.h"

namespace nudge {

absl::StatusOr<ListenAddress> ListenAddress::Parse(const std::string& text, const char* purpose) {
  const std::size_t colon = text.rfind(':');
  ListenAddress address{.host = text.substr(0, colon)};
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > 65535) {
    return Invalid("cannot ", purpose, " '", text, "': write HOST:PORT, as in 127.0.0.1:7470");
  }
  // gRPC would take "localhost" for two addresses, and be content with binding one.
  if (address.host == "localhost") address.host = "127.0.0.1";
  if (address.host == "[::1]") return ListenAddress{"::1", address.port};
  in_addr numeric{};
  if (inet_pton(AF_INET, address.host.c_str(), &numeric) != 1 ||
      ntohl(numeric.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET) {
    return Invalid("cannot ", purpose, " '", text,
                   "': only loopback (127.0.0.1 or [::1]) is served;",
                   " reach it from another machine through an SSH tunnel");
  }
  return address;
}

absl::Status ListenAddress::CheckFree() const {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), absl::StrCat(port).c_str(), &hints, &found)) {
    return Invalid("cannot listen on ", ToString(), ": ", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, freeaddrinfo);
  const int probe = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  const bool bound = probe >= 0 &&
                     setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
                     bind(probe, found->ai_addr, found->ai_addrlen) == 0;
  const int cause = errno;
  if (probe >= 0) close(probe);
  if (bound) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", ToString(), ": ",
                                                    std::generic_category().message(cause),
                                                    "; choose another port with --listen"));
}

std::string ListenAddress::ToString() const {
  const bool bracket = host.find(':') != std::string::npos;
  return absl::StrCat(bracket ? "[" : "", host, bracket ? "]:" : ":", port);
}

}  // namespace nudge
