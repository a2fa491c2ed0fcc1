#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

namespace nudge {

// How many insertions, deletions, changes and swaps of neighbours turn one text into the other.
inline std::size_t EditDistance(const std::string& from, const std::string& to) {
  std::vector cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (from[i - 1] != to[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

// Returns " (did you mean 'NAME'?)" if `typed` looks like a misspelling of a known name, or "".
inline std::string Suggestion(const std::string& typed, const std::vector<std::string>& known) {
  std::size_t nearest = typed.size() < 4 ? 2 : 3;
  std::string suggestion;
  for (const std::string& name : known) {
    const bool cut_short = typed.size() >= 3 && name.starts_with(typed);
    if (!cut_short && std::abs(std::ssize(name) - std::ssize(typed)) > 2) continue;
    const std::size_t distance = cut_short ? 1 : EditDistance(typed, name);
    if (distance >= std::min(nearest, typed.size())) continue;
    nearest = distance;
    suggestion = " (did you mean '" + name + "'?)";
  }
  return suggestion;
}

}  // namespace nudge
