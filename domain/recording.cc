#include "domain/recording.h"

#include "absl/strings/str_cat.h"
#include "domain/checksum.h"

namespace nudge {

std::vector<Recording> SplitAtGaps(std::vector<Tick> ticks, const EpisodeEnd& end) {
  std::vector<Recording> parts;
  std::int64_t next = -1;
  for (Tick& tick : ticks) {
    if (tick.index != next) parts.emplace_back();
    next = tick.index + 1;
    if (tick.unusable) tick.control = Control::kNeither;  // so that no reader learns from it
    parts.back().ticks.push_back(std::move(tick));
  }
  if (next == end.length && end.outcome != Outcome::kOpen) {
    parts.back().outcome = end.outcome;
    parts.back().reward = end.reward;
  }
  return parts;
}

std::string ContentId(const std::string& task, std::span<const Tick> ticks) {
  Checksum content;
  content.Add(task);
  for (const Tick& tick : ticks) {
    content.Add(tick.observation.state).Add(tick.action);
    content.Add(absl::StrCat(static_cast<int>(tick.control)));
  }
  return content.Finish().substr(0, kEpisodeIdLength);
}

}  // namespace nudge
