#include "server/maintenance/maintenance.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>

#include "server/maintenance/background.h"
#include "server/maintenance/pruning.h"
#include "storage/episodes.h"

namespace nudge {
namespace {

using std::chrono::seconds;
using storage::Connection;

// How long an open episode may go without a tick before it is abandoned. A disconnected robot
// normally reconnects within a second. The limit also applies while a robot of that name is
// connected, since that may be a different robot. Abandoning too early only shortens the episode's
// last few windows.
constexpr seconds kSilenceIfGone(5);
constexpr seconds kSilenceIfConnected(60);

std::jthread Every(seconds interval, const char* name,
                   std::function<absl::Status(const std::stop_token&)> work) {
  return std::jthread([=, work = std::move(work)](const std::stop_token& stop) {
    YieldToIngest();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (absl::Status last; !stop.stop_requested();) {
      const absl::Status status = work(stop);
      if (!status.ok() && status != last) spdlog::warn("{}: {}", name, status.message());
      last = status;
      std::condition_variable_any().wait_for(lock, stop, interval, [] { return false; });
    }
  });
}

}  // namespace

Maintenance::Maintenance(storage::Database& database, TaskRegistry& registry,
                         std::function<void(const Task&)> wake,
                         std::function<void(const Task&)> announce)
    : database_(database),
      registry_(registry),
      wake_(std::move(wake)),
      announce_(std::move(announce)),
      watching_(
          Every(seconds(1), "maintenance", [this](const std::stop_token&) { return Watch(); })),
      tidying_(Every(std::chrono::hours(1), "pruning", std::bind_front(&Maintenance::Tidy, this))) {
}

void Maintenance::Stop() {
  watching_ = {};
  tidying_ = {};
}

absl::Status Maintenance::Watch() {
  for (const Task* task : registry_.Tasks()) announce_(*task);
  if (!database_.health().write_failure().ok() && !database_.Probe().ok()) return absl::OkStatus();
  return Abandon(nullptr);
}

absl::Status Maintenance::Abandon(const Task* at_once) {
  NUDGE_ASSIGN_OR_RETURN(auto episodes, database_.Read(storage::ListRunning));
  const auto uptime = std::chrono::floor<seconds>(std::chrono::steady_clock::now() - started_);
  std::map<storage::TaskId, const Task*> tasks;
  for (const Task* task : registry_.Tasks()) tasks[task->id] = task;
  std::erase_if(episodes, [&](const storage::RunningEpisode& episode) {
    const Task* task = tasks[episode.task];
    const seconds silence = std::min(seconds(episode.silent_seconds), uptime);
    if (task == nullptr || (task != at_once && silence < kSilenceIfGone)) return true;
    return silence < kSilenceIfConnected &&
           std::ranges::binary_search(registry_.Robots(*task), episode.robot);
  });
  if (episodes.empty()) return absl::OkStatus();
  NUDGE_RETURN_IF_ERROR(database_.Write([&](Connection& sql) {
    for (const auto& episode : episodes) NUDGE_RETURN_IF_ERROR(storage::Abandon(sql, episode));
    return absl::OkStatus();
  }));
  for (const auto& episode : episodes) wake_(*tasks[episode.task]);
  return absl::OkStatus();
}

absl::Status Maintenance::Tidy(const std::stop_token& stop) {
  const auto stopping = [&] { return stop.stop_requested(); };
  absl::Status first_failure = PurgeDeleted(database_, stopping);
  for (const Task* task : registry_.Tasks()) {
    if (stop.stop_requested()) break;
    for (const auto prune : {PruneVersions, PruneImages}) {
      first_failure.Update(At("task '" + task->name + "'", prune(database_, *task, stopping)));
    }
  }
  return first_failure;
}

}  // namespace nudge
