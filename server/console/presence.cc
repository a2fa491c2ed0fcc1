#include "server/console/presence.h"

#include <algorithm>
#include <ranges>

namespace nudge::console {
namespace {

constexpr std::int64_t kSilentSeconds = 3;
constexpr std::int64_t kForgottenSeconds = 600;

const char* NameOf(Control control) {
  return control == Control::kPolicy ? "policy" : control == Control::kHuman ? "human" : "neither";
}

}  // namespace

absl::StatusOr<std::vector<Presence>> ListRobots(storage::Connection& sql,
                                                 const storage::EpisodeIndex& index,
                                                 const std::vector<std::string>& connected) {
  std::multiset<std::string> idle(connected.begin(), connected.end());
  std::set<std::string> listed(connected.begin(), connected.end());
  listed.insert("import");  // the source of an import's episodes, which is no robot
  std::vector<Presence> robots;
  for (const storage::EpisodeId episode : std::views::reverse(index.open())) {
    NUDGE_ASSIGN_OR_RETURN(const auto seen, storage::ReadActivity(sql, episode));
    if (seen.silent_seconds >= kForgottenSeconds) continue;
    Presence robot = {.name = seen.robot,
                      .control = NameOf(seen.control),
                      .version = seen.version,
                      .ticks = seen.ticks,
                      .missing_ticks = seen.missing_ticks,
                      .silent_seconds = seen.silent_seconds};
    if (const auto found = idle.find(robot.name); found != idle.end() && !seen.abandoned) {
      idle.erase(found);
      if (robot.silent_seconds >= kSilentSeconds) robot.link = "silent";
    } else if (listed.insert(robot.name).second) {
      robot.link = "lost";
    } else {
      continue;
    }
    robots.push_back(std::move(robot));
  }
  for (const std::string& name : idle) robots.push_back({name});
  std::ranges::stable_sort(robots, {}, &Presence::name);
  return robots;
}

}  // namespace nudge::console
