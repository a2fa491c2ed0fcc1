// Who may ask the console for what.
#pragma once

#include <optional>

#include "server/console/http.h"

namespace nudge::console {

enum class Audience {
  kVisitors,   // the page's own files, which hold no data
  kMonitors,   // and operators
  kOperators,  // alone
};

// With a gate, data needs a token. Tokens come in a header and never in a cookie, so a browser
// lends none to another site. With no gate, the danger is a page of another site in a browser on
// this machine: it can send requests here, or point its own name at 127.0.0.1 and read the answers.
absl::Status Admit(const Request& request, Audience audience, const std::optional<Gate>& gate);

}  // namespace nudge::console
