#include "client/link/receipts.h"

#include <algorithm>

#include "domain/validation.h"

namespace nudge {

void Receipts::Acknowledged(const Record& record) {
  const std::string& episode = EpisodeOf(record);
  if (list_.empty() || list_.back().episode != episode) list_.push_back({episode});
  if (list_.size() > kEpisodes) {
    lost_.erase(list_.front().episode);
    list_.pop_front();
  }
  const Tick* tick = std::get_if<Tick>(&record);
  const std::int64_t position = tick ? tick->index : std::get<EpisodeEnd>(record).length;
  list_.back().length = position + (tick ? 1 : 0);
  list_.back().ended = tick == nullptr;
  // These were counted when they were dropped.
  const auto dropped = std::visit([](const auto& part) { return part.dropped_before; }, record);
  if (dropped > 0) MarkLost({episode, position - dropped, dropped});
}

std::int64_t Receipts::MarkLost(const Gap& gap) {
  const std::int64_t first = std::clamp<std::int64_t>(gap.first, 0, kMaxEpisodeTicks);
  const std::int64_t end = first + std::clamp<std::int64_t>(gap.count, 0, kMaxEpisodeTicks - first);
  std::vector<bool>& lost = lost_[gap.episode];
  if (std::ssize(lost) < end) lost.resize(end);
  const std::int64_t newly_lost = std::count(lost.begin() + first, lost.begin() + end, false);
  std::fill(lost.begin() + first, lost.begin() + end, true);
  return newly_lost;
}

}  // namespace nudge
