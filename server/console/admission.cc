#include "server/console/admission.h"

#include "absl/strings/ascii.h"
#include "domain/status_macros.h"

namespace nudge::console {
namespace {

// Any port is accepted, since an SSH tunnel may use a different one.
bool NamesLoopback(std::string host) {
  if (host.ends_with(']') || host.find(':') == std::string::npos) host += ":80";
  const auto address = ListenAddress::Parse(absl::AsciiStrToLower(host));
  return address.ok() && address->IsLoopback();
}

// Only browsers send these headers. Both are checked because browsers omit `Origin` from some
// requests, such as those for images.
bool IsFromAnotherSite(const Request& request, const char* scheme) {
  const std::string origin = request.Header("origin");
  const std::string site = request.Header("sec-fetch-site");
  return (!origin.empty() && origin != scheme + request.Header("host")) ||
         (!site.empty() && site != "same-origin" && site != "none");
}

}  // namespace

absl::Status Admit(const Request& request, Audience audience, const std::optional<Gate>& gate) {
  if (!gate && !NamesLoopback(request.Header("host"))) {
    return absl::PermissionDeniedError(
        "without --access, the console answers only to localhost or a loopback address");
  }
  if (audience == Audience::kVisitors) return absl::OkStatus();
  if (IsFromAnotherSite(request, gate ? "https://" : "http://")) {
    return absl::PermissionDeniedError("the console does not accept requests from other web sites");
  }
  if (!gate) return absl::OkStatus();
  NUDGE_ASSIGN_OR_RETURN(const Holder holder,
                         gate->Identify(BearerToken(request.Header("authorization"))));
  if (holder.role == Role::kOperator ||
      (holder.role == Role::kMonitor && audience == Audience::kMonitors)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(absl::StrCat("'", holder.name, "' has a ", NameOf(holder.role),
                                                  "'s token, which cannot do this; use an"
                                                  " operator's credentials"));
}

}  // namespace nudge::console
