// The page's calls, in JSON. They convert, make one call and convert back.
#pragma once

#include "server/console/dashboard_cache.h"
#include "server/console/http.h"

namespace nudge::console {

// `policies` are the names that a new task can choose from.
std::vector<Route> ApiRoutes(Operations& operations, DashboardCache& dashboard,
                             const std::vector<std::string>& policies);

}  // namespace nudge::console
