#include "server/console/http.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "domain/status_macros.h"
#include "server/maintenance/background.h"

namespace nudge::console {
namespace {

// A connection has a thread for as long as it is kept alive.
constexpr int kIdleThreads = 2;
constexpr int kMaxThreads = 128;
constexpr int kMaxWaiting = 256;
constexpr int kKeepAliveSeconds = 2;

constexpr std::size_t kMaxBodyBytes = 64 << 10;

// The page may load only its own files, may not turn text into markup, and cannot be framed or
// embedded.
httplib::Headers SafetyHeaders() {
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
           " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
           " require-trusted-types-for 'script'"},
          {"Cache-Control", "no-store"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "same-origin"},
          {"X-Content-Type-Options", "nosniff"},
          {"X-Frame-Options", "DENY"}};
}

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return httplib::BadRequest_400;
    case absl::StatusCode::kUnauthenticated:
      return httplib::Unauthorized_401;
    case absl::StatusCode::kPermissionDenied:
      return httplib::Forbidden_403;
    case absl::StatusCode::kNotFound:
      return httplib::NotFound_404;
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kFailedPrecondition:
      return httplib::Conflict_409;
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnavailable:
      return httplib::ServiceUnavailable_503;
    default:
      return httplib::InternalServerError_500;
  }
}

void Respond(const Handler& handler, const httplib::Request& in, httplib::Response& out) {
  Request request = {.query = {in.params.begin(), in.params.end()}, .body = in.body};
  for (const auto& [name, value] : in.headers) {
    const auto [header, first] = request.headers.emplace(absl::AsciiStrToLower(name), value);
    if (!first) absl::StrAppend(&header->second, ",", value);
  }
  absl::StatusOr<Response> response = handler(request);
  if (!response.ok()) {
    out.status = HttpStatusOf(response.status().code());
    if (absl::IsUnauthenticated(response.status())) out.set_header("WWW-Authenticate", "Bearer");
    return out.set_content(absl::StrCat(response.status().message(), "\n"),
                           "text/plain; charset=utf-8");
  }
  for (const auto& [name, value] : response->headers) out.set_header(name, value);
  out.set_content(std::move(response->body), response->type);
}

std::unique_ptr<httplib::Server> NewServer(const std::optional<Gate>& gate) {
  if (!gate) return std::make_unique<httplib::Server>();
  const KeyPair& keys = gate->keys();
  return std::make_unique<httplib::SSLServer>(httplib::SSLServer::PemMemory{
      keys.certificate.data(), keys.certificate.size(), keys.key.data(), keys.key.size()});
}

// When it stops, httplib waits for every connection, and it does not expose their sockets. Without
// this, a client that sends a byte now and then could keep the process from exiting.
void CutConnections(int port) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    int file = -1;
    int local_port = 0;
    std::string ip;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &file)) continue;
    httplib::detail::get_local_ip_and_port(file, ip, local_port);
    if (local_port == port) shutdown(file, SHUT_RDWR);
  }
}

}  // namespace

std::string Request::Header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Entrance& entrance,
                                                              const std::vector<Route>& routes) {
  std::unique_ptr<httplib::Server> server = NewServer(entrance.gate);
  if (!server->is_valid()) return absl::InternalError("OpenSSL rejected the server's certificate");
  server->new_task_queue = [] {
    return new httplib::ThreadPool(kIdleThreads, kMaxThreads, kMaxWaiting);
  };
  // In place of httplib's SO_REUSEPORT, with which two servers would share a port.
  server->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  server->set_tcp_nodelay(true)
      .set_keep_alive_timeout(kKeepAliveSeconds)
      .set_payload_max_length(kMaxBodyBytes)
      .set_default_headers(SafetyHeaders());
  for (const Route& route : routes) {
    const httplib::Server::Handler answer = std::bind_front(Respond, route.handler);
    route.method == Method::kGet ? server->Get(route.path, answer)
                                 : server->Post(route.path, answer);
  }

  ListenAddress address = entrance.address;
  if (address.port == 0) {
    address.port = server->bind_to_any_port(address.host);
  } else if (!server->bind_to_port(address.host, address.port)) {
    address.port = -1;
  }
  if (address.port < 0) {
    return absl::FailedPreconditionError("cannot listen on " + entrance.address.ToString());
  }
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(server), address));
}

HttpServer::HttpServer(std::unique_ptr<httplib::Server> server, ListenAddress address)
    : server_(std::move(server)), address_(std::move(address)), thread_([this] {
        YieldToIngest();
        server_->listen_after_bind();
      }) {
  server_->wait_until_ready();  // or an early stop would be missed
}

HttpServer::~HttpServer() {
  server_->stop();
  CutConnections(address_.port);
}

}  // namespace nudge::console
