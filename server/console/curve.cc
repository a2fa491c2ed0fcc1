#include "server/console/curve.h"

namespace nudge::console {
namespace {

// Each point of the curve covers a stretch of episodes. Stretches double in length as the history
// grows, so most new episodes move only the last point.
constexpr std::int64_t kShortestStretch = 5;
constexpr std::int64_t kMaxStretches = 20;
constexpr std::int64_t kMaxMarks = 80;

}  // namespace

bool RanLearned(const storage::IndexedEpisode& episode, std::span<const VersionSummary> versions) {
  return episode.version >= 0 && episode.version < std::ssize(versions) &&
         IsLearned(versions[episode.version]);
}

Curve DrawCurve(std::span<const storage::IndexedEpisode> episodes,
                std::span<const VersionSummary> versions) {
  std::int64_t length = kShortestStretch;
  while (length * kMaxStretches < std::ssize(episodes)) length *= 2;
  const std::int64_t spacing = std::ssize(episodes) / kMaxMarks;

  Curve curve;
  int newest = 0;
  for (std::int64_t number = 1; number <= std::ssize(episodes); ++number) {
    const storage::IndexedEpisode& episode = episodes[number - 1];
    if ((number - 1) % length == 0) curve.stretches.push_back({number, number, episode.arrived});
    EpisodeRange& stretch = curve.stretches.back();
    stretch.last = number;
    if (!episode.counts) continue;
    const bool learned = RanLearned(episode, versions);
    (learned ? stretch.learned : stretch.other).Add(episode);
    if (!learned || episode.version <= newest) continue;
    newest = episode.version;
    if (curve.marks.empty() || number > curve.marks.back().episode + spacing) {
      curve.marks.push_back({number, newest});
    }
  }
  return curve;
}

}  // namespace nudge::console
