#include "server/maintenance/pruning.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>

#include "server/versions/rule.h"
#include "storage/removal.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::Connection;

constexpr std::chrono::milliseconds kCommitWork(5);

// Runs `step` until it says that nothing is left.
absl::Status InShortCommits(storage::Database& database, const std::function<bool()>& cancelled,
                            const std::function<absl::StatusOr<bool>(Connection&)>& step) {
  for (bool more = true; more && !cancelled();) {
    NUDGE_RETURN_IF_ERROR(database.Write([&](Connection& sql) -> absl::Status {
      const auto until = std::chrono::steady_clock::now() + kCommitWork;
      do {
        NUDGE_ASSIGN_OR_RETURN(more, step(sql));
      } while (more && std::chrono::steady_clock::now() < until);
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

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

absl::Status Prune(storage::Database& database, const Task& task,
                   const std::function<bool()>& cancelled) {
  NUDGE_ASSIGN_OR_RETURN(const auto versions,
                         database.Read([&](Connection& sql) { return SpareVersions(sql, task); }));
  NUDGE_ASSIGN_OR_RETURN(const auto episodes, database.Read([&](Connection& sql) {
    return storage::ListOldUnaidedEpisodes(sql, task.id);
  }));
  if (versions.empty() && episodes.empty()) return absl::OkStatus();
  auto version = versions.begin();
  auto episode = episodes.begin();
  NUDGE_RETURN_IF_ERROR(
      InShortCommits(database, cancelled, [&](Connection& sql) -> absl::StatusOr<bool> {
        if (version != versions.end()) {
          NUDGE_RETURN_IF_ERROR(storage::PruneWeights(sql, task.id, *version++));
          return true;
        }
        if (episode == episodes.end()) return false;
        NUDGE_ASSIGN_OR_RETURN(const bool more, storage::PruneSomeImages(sql, task.id, *episode));
        if (!more) ++episode;
        return true;
      }));
  spdlog::info("task '{}': pruned the weights of {} versions and the images of {} episodes",
               task.name, version - versions.begin(), episode - episodes.begin());
  return absl::OkStatus();
}

absl::Status Purge(storage::Database& database, storage::TaskId task,
                   const std::function<bool()>& cancelled) {
  return InShortCommits(database, cancelled,
                        [&](Connection& sql) { return storage::PurgeSome(sql, task); });
}

}  // namespace nudge
