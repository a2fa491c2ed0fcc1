// The JSON API that the page uses. Each handler parses the request, makes one call and converts the
// result. `policies` are the names that a new task can choose from.
#pragma once

#include "server/console/dashboard_cache.h"
#include "server/console/http.h"

namespace nudge::console {

// `policies` are the names that a new task can choose from.
std::vector<Route> ApiRoutes(Operations& operations, DashboardCache& dashboard,
                             const std::vector<std::string>& policies);

}  // namespace nudge::console
