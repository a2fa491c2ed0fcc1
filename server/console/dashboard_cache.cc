#include "server/console/dashboard_cache.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "server/versions/choice.h"
#include "server/versions/rule.h"
#include "server/versions/sequential.h"
#include "storage/versions.h"

namespace nudge::console {
namespace {

using storage::Connection;

constexpr std::int64_t kPageRows = 10;
constexpr std::size_t kMaxTrialsShown = 3;  // a search may have a hundred

absl::StatusOr<std::vector<EpisodeRow>> PageOfEpisodes(
    Connection& sql, storage::TaskId task, const std::vector<storage::IndexedEpisode>& entries,
    std::optional<std::int64_t> newest) {
  const std::int64_t count = std::ssize(entries);
  const std::int64_t last = std::min(count, std::max(kPageRows, newest.value_or(count)));
  NUDGE_ASSIGN_OR_RETURN(const auto page,
                         storage::ListEpisodesByNumber(sql, task, last - kPageRows + 1, last));
  std::vector<EpisodeRow> rows;
  for (const EpisodeSummary& episode : std::views::reverse(page)) {
    rows.push_back({entries.at(episode.number - 1).arrived, episode});
  }
  return rows;
}

void AddVersions(View& view, const ViewRequest& request, std::optional<std::int64_t> pinned,
                 std::span<const storage::Trial> trials) {
  const std::vector<VersionSummary>& all = view.digest->versions;
  const auto add = [&](std::vector<VersionSummary>& rows, std::int64_t number) {
    if (number >= std::ssize(all)) return;
    VersionSummary& row = rows.emplace_back(all[number]);
    row.pinned = number == pinned;
    row.running = number == view.status.running_version;
  };
  const std::int64_t last = std::ssize(all) - 1;
  for (std::int64_t number =
           std::min(last, std::max(kPageRows - 1, request.version.value_or(last)));
       number >= 0 && std::ssize(view.versions) < kPageRows; --number) {
    add(view.versions, number);
  }
  std::set<std::int64_t, std::greater<>> key = {0, view.chosen, view.status.running_version,
                                                view.stop.version.value_or(0)};
  for (const storage::Trial& trial : trials.first(std::min(trials.size(), kMaxTrialsShown))) {
    key.insert(trial.version);
  }
  for (const std::int64_t number : key) add(view.key_versions, number);
}

}  // namespace

absl::Status DashboardCache::TaskCache::Update(Connection& sql, storage::TaskId task) {
  NUDGE_RETURN_IF_ERROR(index.Update(sql));
  NUDGE_ASSIGN_OR_RETURN(const std::int64_t versions, storage::NextVersionNumber(sql, task));
  // Pruning a version changes neither count, so a digest also expires every minute.
  const auto minute = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::minutes(1);
  const decltype(stamp) now = {index.edition(), versions, minute};
  if (digest && stamp == now) return absl::OkStatus();

  auto fresh = std::make_shared<Digest>();
  NUDGE_ASSIGN_OR_RETURN(fresh->versions, ListChoices(sql, task));
  fresh->best = ChooseDeployment(fresh->versions).version;
  AddIntervals(fresh->versions);
  fresh->curve = DrawCurve(index.entries(), fresh->versions);
  fresh->findings = Findings::Of(index.entries(), fresh->versions);
  digest = std::move(fresh);
  stamp = now;
  return absl::OkStatus();
}

std::shared_ptr<DashboardCache::TaskCache> DashboardCache::CacheOf(const Task& task) {
  const Lock lock(mutex_);
  if (!caches_.contains(&task)) {
    std::erase_if(caches_, [&](const auto& cache) { return registry_.IsRemoved(*cache.first); });
    caches_[&task] = std::make_shared<TaskCache>(task.id);
  }
  return caches_.at(&task);
}

absl::StatusOr<std::shared_ptr<const Digest>> DashboardCache::DigestOf(const std::string& name) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(name));
  const std::shared_ptr<TaskCache> cache = CacheOf(*task);
  const Lock lock(cache->mutex);
  NUDGE_RETURN_IF_ERROR(database_.Read([&](Connection& sql) {
    cache->mutex.AssertHeld();
    return cache->Update(sql, task->id);
  }));
  return cache->digest;
}

absl::StatusOr<View> DashboardCache::Look(const ViewRequest& request) {
  NUDGE_ASSIGN_OR_RETURN(const Task* task, registry_.Find(request.task));
  View view;
  NUDGE_ASSIGN_OR_RETURN(view.status, operations_.GetSession(request.task));
  const std::shared_ptr<TaskCache> cache = CacheOf(*task);
  // Lock before taking the snapshot, or the index could be updated from an older snapshot after a
  // newer one.
  const Lock lock(cache->mutex);
  NUDGE_RETURN_IF_ERROR(database_.Read([&](Connection& sql) -> absl::Status {
    cache->mutex.AssertHeld();
    NUDGE_ASSIGN_OR_RETURN(const auto state, storage::ReadTaskState(sql, task->id));
    NUDGE_ASSIGN_OR_RETURN(const auto trials, storage::ListTrials(sql, task->id));
    NUDGE_RETURN_IF_ERROR(cache->Update(sql, task->id));
    view.digest = cache->digest;
    view.chosen = state.pinned.value_or(view.digest->best);
    view.trend = IsItGettingBetter(view.digest->findings);
    view.stop =
        MayIStop(view.digest->findings, request.goal, view.chosen, view.status.evaluation_episodes);
    AddVersions(view, request, state.pinned, trials);
    NUDGE_ASSIGN_OR_RETURN(view.robots, ListRobots(sql, cache->index, view.status.robots));
    NUDGE_ASSIGN_OR_RETURN(view.episodes,
                           PageOfEpisodes(sql, task->id, cache->index.entries(), request.episode));
    return absl::OkStatus();
  }));
  return view;
}

}  // namespace nudge::console
