// Who may ask the console for what.
#pragma once

#include <optional>

#include "server/console/http.h"

namespace nudge::console {

enum class Audience {
  kVisitors,   // the page's own files, which hold no data
  kMonitors,   // monitors and operators
  kOperators,  // operators only
};

// With --access (a gate), every request for data needs a token. Tokens come in a header and never
// in a cookie, so a browser cannot attach one to another site's request.
//
// Without --access, the risk is another site's page in a browser on the server's computer. It could
// send requests here, or point its own host name at 127.0.0.1 and read the replies (DNS rebinding).
// Both are refused.
absl::Status Admit(const Request& request, Audience audience, const std::optional<Gate>& gate);

}  // namespace nudge::console
