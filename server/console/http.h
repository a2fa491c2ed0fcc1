// HTTP and TLS, behind plain structs so that one file alone compiles cpp-httplib.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "transport/listener.h"

namespace httplib {
class Server;
}

namespace nudge::console {

struct Request {
  // Empty if it is absent. The name is in lower case.
  std::string Header(const std::string& name) const;

  std::map<std::string, std::string> headers;  // repeated ones are joined by commas
  std::map<std::string, std::string> query;
  std::string body;
};

struct Response {
  std::string type;
  std::string body;
  std::map<std::string, std::string> headers;
};

enum class Method { kGet, kPost };

// A failure is sent as its message in plain text, with the nearest HTTP status.
using Handler = std::function<absl::StatusOr<Response>(const Request&)>;

struct Route {
  Method method = Method::kGet;
  std::string path;
  Handler handler;
};

// Serves until it is destroyed, with TLS if the entrance has a gate. Handlers may block. They run
// at a lower priority than the threads that store ticks.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Entrance& entrance,
                                                           const std::vector<Route>& routes);

  // Closes every connection, and waits for the handlers that are running.
  ~HttpServer();

  // With the port that was really bound.
  const ListenAddress& address() const { return address_; }

 private:
  HttpServer(std::unique_ptr<httplib::Server> server, ListenAddress address);

  std::unique_ptr<httplib::Server> server_;
  ListenAddress address_;
  std::jthread thread_;
};

}  // namespace nudge::console
