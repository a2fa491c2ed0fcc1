#include "domain/reports.h"

namespace nudge {

std::optional<Schedule> ScheduleNamed(const std::string& name) {
  if (name == "both") return Schedule::kBoth;
  if (name == "corrections") return Schedule::kCorrections;
  if (name == "reward") return Schedule::kReward;
  return std::nullopt;
}

}  // namespace nudge
