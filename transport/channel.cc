#include "transport/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/client_interceptor.h>

#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "domain/status_macros.h"
#include "transport/certificate.h"
#include "transport/credentials.h"
#include "transport/listen_address.h"
#include "transport/safe_exit.h"
#include "transport/settings.h"
#include "transport/tokens.h"

namespace nudge {
namespace {

namespace hooks = grpc::experimental;
using ProbeResult = ListenAddress::ProbeResult;

// Turns a call's failure into the one that the caller sees.
using Explain = std::function<absl::Status(const absl::Status&)>;

struct Route {
  std::string target;
  std::shared_ptr<grpc::ChannelCredentials> security;  // if null, gRPC fails every call unsent
  Explain explain;
};

class Explainer : public hooks::Interceptor {
 public:
  explicit Explainer(Explain explain) : explain_(std::move(explain)) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(hooks::InterceptionHookPoints::POST_RECV_STATUS)) {
      grpc::Status& status = *batch->GetRecvStatus();
      if (!status.ok()) status = ToGrpc(explain_(FromGrpc(status)));
    }
    batch->Proceed();
  }

 private:
  Explain explain_;
};

class Explainers : public hooks::ClientInterceptorFactoryInterface {
 public:
  explicit Explainers(Explain explain) : explain_(std::move(explain)) {}

  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*call*/) override {
    return new Explainer(explain_);
  }

 private:
  Explain explain_;
};

template <typename... Parts>
absl::Status Refused(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

absl::Status NeedsCredentials(const std::string& who) {
  const std::string usual = Credentials::DefaultPath();
  return Refused(who, " needs credentials; set NUDGE_CREDENTIALS to a file from",
                 " `nudge-server access`", usual.empty() ? "" : ", or copy it to ", usual);
}

// gRPC reports why a connection failed only as text, which differs between OpenSSL and BoringSSL.
bool Mentions(const absl::Status& failure, const char* words) {
  std::string message = absl::AsciiStrToLower(failure.message());
  std::ranges::replace(message, '_', ' ');
  return absl::IsUnavailable(failure) && absl::StrContains(message, words);
}

// A target that gRPC dials in order and does not look up. One list holds only one family, so beside
// an IPv6 address an IPv4 one is written in its mapped form.
std::string NumericTarget(std::vector<ListenAddress> addresses) {
  const auto is_six = [](const ListenAddress& one) { return absl::StrContains(one.host, ':'); };
  const bool six = std::ranges::any_of(addresses, is_six);
  std::vector<std::string> parts;
  for (ListenAddress& address : addresses) {
    if (six && !is_six(address)) address.host.insert(0, "::ffff:");
    parts.push_back(absl::StrReplaceAll(address.ToString(), {{"%", "%25"}}));  // before a zone
  }
  return absl::StrCat(six ? "ipv6:" : "ipv4:", absl::StrJoin(parts, ","));
}

Route Plain(const std::string& target) {
  return {target, grpc::InsecureChannelCredentials(), std::identity()};
}

// A server that requires TLS just closes a plain connection, and so does a tunnel with no server
// behind it. A probe tells the two apart.
Route PlainForLackOfCredentials(const ListenAddress& address, const std::string& who) {
  Route route = Plain(NumericTarget({address}));
  route.explain = [address, who](const absl::Status& failure) {
    const bool hung_up = Mentions(failure, "failed to connect") && !Mentions(failure, "refused");
    return hung_up && address.Probe() == ProbeResult::kTls ? NeedsCredentials(who) : failure;
  };
  return route;
}

absl::StatusOr<Route> Secure(Peer peer, const std::string& target, bool loopback,
                             const std::string& who, const std::filesystem::path& file) {
  const absl::StatusOr<Credentials> credentials = Credentials::Read(file);
  if (!credentials.ok()) return Refused(credentials.status().message());
  const bool server = peer == Peer::kServer;
  grpc::SslCredentialsOptions trust;
  trust.pem_root_certs = server ? credentials->server_certificate : credentials->worker_certificate;
  const std::string token = server ? credentials->token : TokenForWorkers(credentials->token);
  const auto explain = [who, loopback, file = file.string()](const absl::Status& failure) {
    if (absl::IsUnauthenticated(failure) || absl::IsPermissionDenied(failure)) {
      return Refused(who, " refused ", file, ": ", failure.message());
    }
    if (Mentions(failure, "certificate verify failed")) {
      return Refused(who, " does not have the certificate that ", file,
                     " trusts; check the address, or get credentials from its access folder");
    }
    // On loopback this means that a plain server started after the probe. The next channel will
    // detect that.
    if (Mentions(failure, "wrong version number") && !loopback) {
      return Refused(who, " does not speak TLS; start it with --access");
    }
    return failure;
  };
  return Route{target,
               grpc::CompositeChannelCredentials(grpc::SslCredentials(trust),
                                                 grpc::AccessTokenCredentials(token)),
               explain};
}

absl::StatusOr<Route> ChooseRoute(Peer peer, const std::string& text,
                                  const std::optional<std::filesystem::path>& file,
                                  const std::function<bool()>& give_up) {
  if (text.starts_with("unix:")) return Plain(text);
  NUDGE_ASSIGN_OR_RETURN(const auto address, ListenAddress::Parse(text, "connect to"));
  const std::string who =
      absl::StrCat(peer == Peer::kServer ? "the server" : "the worker", " at ", text);
  NUDGE_ASSIGN_OR_RETURN(const auto found, address.Resolve(give_up));
  if (file) {
    const std::string target = NumericTarget(found);
    if (address.IsLoopback() && address.Probe() == ProbeResult::kPlain) return Plain(target);
    return Secure(peer, target, address.IsLoopback(), who, *file);
  }
  if (found.empty() || !std::ranges::all_of(found, &ListenAddress::IsLoopback)) {
    return NeedsCredentials(who);
  }
  // The smallest host is the IPv4 address, if there is one.
  return PlainForLackOfCredentials(std::ranges::min(found, {}, &ListenAddress::host), who);
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannelTo(Peer peer, const std::string& address,
                                             const std::filesystem::path& credentials,
                                             const std::function<bool()>& give_up) {
  KeepOpenSslThroughExit();
  const absl::StatusOr<Route> chosen =
      ChooseRoute(peer, address, credentials.empty() ? Credentials::Find() : credentials, give_up);
  const Route route = chosen.value_or(
      Route{address, nullptr, [why = chosen.status()](const absl::Status&) { return why; }});

  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(kPinnedName);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  arguments.SetInt(kPingTimeoutArgument, kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> explainers;
  explainers.push_back(std::make_unique<Explainers>(route.explain));
  return hooks::CreateCustomChannelWithInterceptors(route.target, route.security, arguments,
                                                    std::move(explainers));
}

}  // namespace nudge
