// What `nudge episode show` prints.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/table.h"
#include "domain/reports_json.h"

namespace nudge::cli {
namespace {

std::string Listed(const std::vector<TickRange>& ranges, const char* prefix = "") {
  return absl::StrJoin(ranges, ", ", [&](std::string* text, const TickRange& range) {
    absl::StrAppend(text, prefix, range.what, " ", range.first);
    if (range.ticks > 1) absl::StrAppend(text, "-", range.first + range.ticks - 1);
  });
}

// For each action, the RMS difference between the corrections and what the frozen policy, and the
// compared version, would have done.
std::string MissTable(const EpisodeDetail& detail, const Comparison& comparison) {
  std::vector<std::pair<std::size_t, std::size_t>> places;  // indices in `detail` and `comparison`
  for (const TickRange& range : detail.control) {
    if (range.what != "human") continue;
    for (auto tick = std::ranges::lower_bound(comparison.ticks, range.first);
         tick != comparison.ticks.end() && *tick < range.first + range.ticks; ++tick) {
      places.emplace_back(std::ranges::lower_bound(detail.ticks, *tick) - detail.ticks.begin(),
                          tick - comparison.ticks.begin());
    }
  }
  if (places.empty()) return "";
  Table rows = {{"ACTION", "FROZEN POLICY", absl::StrCat("VERSION ", comparison.version)}};
  for (std::size_t i = 0; i < detail.actions.size(); ++i) {
    const auto miss = [&](const ActionSeries& series) {
      double sum = 0;
      for (const auto& [sent, planned] : places) {
        sum += std::pow(series.values[planned] - detail.actions[i].values[sent], 2);
      }
      return absl::StrFormat("%.3g", std::sqrt(sum / static_cast<double>(places.size())));
    };
    rows.push_back(
        {detail.actions[i].name, miss(comparison.frozen.at(i)), miss(comparison.adapted.at(i))});
  }
  return "\nRMS distance from the operator's corrections, in the robot's units:\n" + Align(rows);
}

}  // namespace

Output Show(const EpisodeDetail& detail, const std::optional<Comparison>& comparison,
            const std::string& problem) {
  const auto camera = [](std::string* text, const CameraTicks& one) {
    absl::StrAppend(text, one.name, " (", one.ticks.size(), " pictures)");
  };
  Table rows = {
      {"length", detail.seconds.empty() ? "" : absl::StrFormat("%.1f s", detail.seconds.back())},
      {"control", Listed(detail.control)},
      {"planned by", Listed(detail.versions, "v")},
      {"replans", absl::StrJoin(detail.replans, ", ")},
      {"not taught", Listed(detail.untaught)},
      {"cameras", absl::StrJoin(detail.cameras, ", ", camera)},
      {"not compared", problem}};
  std::erase_if(rows, [](const auto& row) { return row[1].empty(); });
  nlohmann::json json = detail;
  json["comparison"] = comparison ? nlohmann::json(*comparison) : nullptr;
  json["problem"] = problem;
  return Both(absl::StrCat(Show(detail.episode).text, "\n", Align(rows),
                           comparison ? MissTable(detail, *comparison) : ""),
              json);
}

}  // namespace nudge::cli
