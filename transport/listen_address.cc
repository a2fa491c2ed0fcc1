#include "transport/listen_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <future>
#include <memory>
#include <system_error>
#include <thread>

#include "absl/strings/numbers.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

using Found = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

absl::StatusOr<Found> LookUp(const ListenAddress& address, int flags) {
  const addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), absl::StrCat(address.port).c_str(), &hints, &found)) {
    return absl::UnavailableError(
        absl::StrCat("cannot look up '", address.host, "': ", gai_strerror(error)));
  }
  return Found(found, freeaddrinfo);
}

// The first message of a TLS handshake.
std::string ClientHello() {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_client_method()),
                                                             SSL_CTX_free);
  const std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(context.get()), SSL_free);
  if (!session) return {};
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_connect(session.get());
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(SSL_get_wbio(session.get()), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

// A socket on which each call blocks for a second at most, or -1 with `errno` set.
int Connect(const ListenAddress& address) {
  const absl::StatusOr<Found> found = LookUp(address, AI_NUMERICHOST);
  const int probe = found.ok() ? socket((*found)->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
  if (probe < 0) return -1;
  const timeval patience = {.tv_sec = 1};
  setsockopt(probe, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
  setsockopt(probe, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  if (connect(probe, (*found)->ai_addr, (*found)->ai_addrlen) == 0) return probe;
  close(probe);
  return -1;
}

}  // namespace

absl::StatusOr<ListenAddress> ListenAddress::Parse(const std::string& text, const char* purpose) {
  const std::size_t colon = text.rfind(':');
  ListenAddress address{.host = text.substr(0, colon)};
  const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  if (bracketed) address.host = address.host.substr(1, address.host.size() - 2);
  if (colon == std::string::npos || address.host.empty() ||
      address.host.find_first_of(bracketed ? "/ " : "/ :") != std::string::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return Invalid("cannot ", purpose, " '", text, "': write HOST:PORT, as in 127.0.0.1:7470");
  }
  // gRPC would resolve "localhost" to two addresses, and report success if it could bind only one.
  if (address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

bool ListenAddress::IsNumeric() const { return LookUp(*this, AI_NUMERICHOST).ok(); }

bool ListenAddress::IsLoopback() const {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) {
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six);
}

absl::StatusOr<std::vector<ListenAddress>> ListenAddress::Resolve(
    const std::function<bool()>& give_up) const {
  if (give_up && !IsNumeric()) {
    // Detached, because a look-up cannot be cancelled.
    std::packaged_task task([address = *this] { return address.Resolve(); });
    auto result = task.get_future();
    std::thread(std::move(task)).detach();
    while (result.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (give_up()) return absl::CancelledError("the look-up was given up");
    }
    return result.get();
  }
  NUDGE_ASSIGN_OR_RETURN(const Found found, LookUp(*this, 0));
  std::vector<ListenAddress> addresses;
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> numeric{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, numeric.data(), numeric.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      addresses.push_back({numeric.data(), port});
    }
  }
  return addresses;
}

absl::Status ListenAddress::CheckFree() const {
  const absl::StatusOr<Found> found = LookUp(*this, AI_NUMERICHOST);
  if (!found.ok()) {
    return Invalid("cannot listen on ", ToString(),
                   ": give an IP address, such as 0.0.0.0 for all of this machine's");
  }
  const int probe = socket((*found)->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  const bool bound = probe >= 0 &&
                     setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
                     bind(probe, (*found)->ai_addr, (*found)->ai_addrlen) == 0;
  const int cause = errno;
  if (probe >= 0) close(probe);
  if (bound) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", ToString(), ": ",
                                                    std::generic_category().message(cause),
                                                    "; choose another port with --listen"));
}

bool ListenAddress::IsVacant() const {
  const int probe = Connect(*this);
  if (probe < 0) return errno == ECONNREFUSED;
  close(probe);
  return false;
}

ListenAddress::ProbeResult ListenAddress::Probe() const {
  // Never destroyed, since a robot's thread may probe while the process exits.
  static const std::string& hello = *new std::string(ClientHello());
  const int probe = Connect(*this);
  if (probe < 0) return ProbeResult::kNoAnswer;
  ProbeResult result = ProbeResult::kNoAnswer;
  send(probe, hello.data(), hello.size(), MSG_NOSIGNAL);
  char first = 0;
  // A plain gRPC server answers with its HTTP/2 preface, or closes the connection.
  if (recv(probe, &first, 1, 0) >= 0 || errno == ECONNRESET) {
    const bool tls = first == SSL3_RT_HANDSHAKE || first == SSL3_RT_ALERT;
    result = tls ? ProbeResult::kTls : ProbeResult::kPlain;
  }
  close(probe);
  return result;
}

std::string ListenAddress::ToString() const {
  const bool bracket = host.find(':') != std::string::npos;
  return absl::StrCat(bracket ? "[" : "", host, bracket ? "]:" : ":", port);
}

}  // namespace nudge
