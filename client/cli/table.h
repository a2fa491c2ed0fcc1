#pragma once

#include <string>
#include <vector>

namespace nudge::cli {

using Table = std::vector<std::vector<std::string>>;

// Lines of left-aligned columns, two spaces apart.
std::string Align(const Table& rows);

}  // namespace nudge::cli
