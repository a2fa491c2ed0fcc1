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
                                                 const EpisodeIndex& index,
                                                 const std::vector<std::string>& connected) {
  std::multiset<std::string> idle(connected.begin(), connected.end());
  std::set<std::string> listed(connected.begin(), connected.end());
  listed.insert("import");  // the source of an import's episodes, which is no robot
  std::vector<Presence> robots;
  const auto add = [&](storage::Row& row) {
    Presence robot = {.name = row.Bytes(),
                      .control = NameOf(static_cast<Control>(row.Integer())),
                      .version = row.MaybeInteger().value_or(-1),
                      .ticks = row.Integer(),
                      .missing_ticks = row.Integer(),
                      .silent_seconds = row.Integer()};
    const bool abandoned = row.Integer() != 0;
    if (const auto found = idle.find(robot.name); found != idle.end() && !abandoned) {
      idle.erase(found);
      if (robot.silent_seconds >= kSilentSeconds) robot.link = "silent";
    } else if (listed.insert(robot.name).second) {
      robot.link = "lost";
    } else {
      return;
    }
    robots.push_back(std::move(robot));
  };
  for (const storage::EpisodeId episode : std::views::reverse(index.open())) {
    NUDGE_RETURN_IF_ERROR(sql.ForEach(
        "SELECT robot, (SELECT control FROM ticks WHERE episode = e.id ORDER BY tick DESC LIMIT 1),"
        " (SELECT number FROM versions AS v WHERE v.task = e.task AND checksum = version), ticks,"
        " length - ticks, unixepoch() - heard, abandoned FROM episodes AS e"
        " WHERE id = ? AND unixepoch() - heard < ?",
        {episode, kForgottenSeconds}, add));
  }
  for (const std::string& name : idle) robots.push_back({name});
  std::ranges::stable_sort(robots, {}, &Presence::name);
  return robots;
}

}  // namespace nudge::console
