#include "server/maintenance/pruning.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/maintenance/short_commits.h"
#include "server/versions/rule.h"
#include "storage/removal.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::Connection;

absl::StatusOr<std::vector<std::int64_t>> SpareVersions(Connection& sql, const Task& task) {
  NUDGE_ASSIGN_OR_RETURN(auto old, storage::ListOldVersions(sql, task.id));
  if (old.empty()) return old;
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task.id));
  const std::vector<std::int64_t> kept = ChooseWorthKeeping(versions);
  std::erase_if(old, [&](std::int64_t number) {
    return std::ranges::count(kept, number) > 0 || !IsLearned(versions.at(number));
  });
  return old;
}

}  // namespace

absl::Status PruneVersions(storage::Database& database, const Task& task,
                           const std::function<bool()>& cancelled) {
  NUDGE_ASSIGN_OR_RETURN(const auto versions,
                         database.Read([&](Connection& sql) { return SpareVersions(sql, task); }));
  if (versions.empty()) return absl::OkStatus();
  auto version = versions.begin();
  return InShortCommits(database, cancelled, [&](Connection& sql) -> absl::StatusOr<bool> {
    NUDGE_RETURN_IF_ERROR(storage::PruneWeights(sql, task.id, *version++));
    return version != versions.end();
  });
}

absl::Status PruneImages(storage::Database& database, const Task& task,
                         const std::function<bool()>& cancelled) {
  NUDGE_ASSIGN_OR_RETURN(const auto episodes, database.Read([&](Connection& sql) {
    return storage::ListOldUnaidedEpisodes(sql, task.id);
  }));
  if (episodes.empty()) return absl::OkStatus();
  auto episode = episodes.begin();
  NUDGE_RETURN_IF_ERROR(
      InShortCommits(database, cancelled, [&](Connection& sql) -> absl::StatusOr<bool> {
        NUDGE_ASSIGN_OR_RETURN(const bool more, storage::PruneSomeImages(sql, task.id, *episode));
        if (!more) ++episode;
        return episode != episodes.end();
      }));
  spdlog::info("task '{}': pruned the images of {} episodes", task.name,
               episode - episodes.begin());
  return absl::OkStatus();
}

absl::Status PurgeDeleted(storage::Database& database, const std::function<bool()>& cancelled) {
  NUDGE_ASSIGN_OR_RETURN(const auto deleted, database.Read(storage::ListDeleted));
  absl::Status first_failure;
  for (const storage::TaskId task : deleted) {
    first_failure.Update(InShortCommits(
        database, cancelled, [&](Connection& sql) { return storage::PurgeSome(sql, task); }));
  }
  return first_failure;
}

}  // namespace nudge
