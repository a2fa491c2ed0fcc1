#include "server/console/console.h"

#include <spdlog/spdlog.h>

#include "absl/strings/str_replace.h"
#include "server/console/admission.h"
#include "server/console/api.h"
#include "server/console/assets.h"
#include "server/console/metrics.h"

namespace nudge::console {
namespace {

Route PageRoute(const Asset& asset) {
  const std::string name(asset.name);
  const char* type = name.ends_with(".html")  ? "text/html; charset=utf-8"
                     : name.ends_with(".css") ? "text/css; charset=utf-8"
                     : name.ends_with(".svg") ? "image/svg+xml"
                                              : "text/javascript; charset=utf-8";
  return {Method::kGet, name == "index.html" ? "/" : "/" + name,
          [=](const Request&) { return Response{type, std::string(asset.text)}; }};
}

absl::StatusOr<std::vector<Route>> Routes(Server& server, DashboardCache& dashboard,
                                          const ServerOptions& options,
                                          const std::optional<Gate>& gate) {
  std::vector<std::string> policies;
  for (const std::filesystem::path& folder : options.policies) {
    NUDGE_ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Read(folder));
    policies.push_back(bundle.spec.name);
  }
  // /healthz only reports that the server is running. A full disk does not fail it, since a restart
  // would not help.
  std::vector<Route> routes = {
      {Method::kGet, "/healthz", [](const Request&) { return Response{"text/plain", "ok\n"}; }}};
  const auto add = [&](Audience audience, const Route& route) {
    const auto guarded = [=](const Request& request) -> absl::StatusOr<Response> {
      NUDGE_RETURN_IF_ERROR(Admit(request, audience, gate));
      return route.handler(request);
    };
    routes.push_back({route.method, route.path, guarded});
  };
  for (const Asset& asset : Assets()) add(Audience::kVisitors, PageRoute(asset));
  for (const Route& route : ApiRoutes(server.operations(), dashboard, policies)) {
    add(Audience::kOperators, route);
  }
  add(Audience::kMonitors, {Method::kGet, "/metrics", [&](const Request&) {
                              return Metrics(server.operations(), dashboard, server.database());
                            }});
  return routes;
}

}  // namespace

absl::StatusOr<Placement> Placement::Settle(const std::string& asked,
                                            const ServerOptions& options) {
  if (asked == kOff) return Placement{};
  if (asked.empty()) {
    NUDGE_ASSIGN_OR_RETURN(const ListenAddress own, ListenAddress::Parse(options.listen));
    NUDGE_ASSIGN_OR_RETURN(Entrance entrance, Entrance::Open(kUsualAddress, options.access));
    if (own.port == 0) entrance.address.port = 0;
    return Placement{std::move(entrance)};
  }
  NUDGE_ASSIGN_OR_RETURN(Entrance entrance,
                         At("the console", Entrance::Open(asked, options.access)));
  return Placement{std::move(entrance), true};
}

absl::StatusOr<std::unique_ptr<Console>> Console::Start(Placement placement, Server& server,
                                                        const ServerOptions& options) {
  if (!placement.entrance) return nullptr;
  Entrance& entrance = *placement.entrance;
  if (const absl::Status free = entrance.address.CheckFree(); !free.ok() && placement.asked_for) {
    return At("the console",
              absl::Status(free.code(),
                           absl::StrReplaceAll(free.message(), {{"--listen", "--console"}})));
  }
  std::unique_ptr<Console> console(new Console);
  console->dashboard_ =
      std::make_unique<DashboardCache>(server.database(), server.registry(), server.operations());
  NUDGE_ASSIGN_OR_RETURN(const auto routes,
                         Routes(server, *console->dashboard_, options, entrance.gate));
  auto http = HttpServer::Start(entrance, routes);
  if (!http.ok() && !placement.asked_for) {
    spdlog::info("the console {}, so it will use a free port", http.status().message());
    entrance.address.port = 0;
    http = HttpServer::Start(entrance, routes);
    if (!http.ok()) {
      spdlog::warn("the console is off: {}", http.status().message());
      return nullptr;
    }
  }
  NUDGE_ASSIGN_OR_RETURN(console->http_, At("the console", std::move(http)));

  ListenAddress address = console->http_->address();
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  console->url_ = absl::StrCat(entrance.gate ? "https://" : "http://", address.ToString());
  return console;
}

Console::Console() = default;
Console::~Console() = default;

}  // namespace nudge::console
