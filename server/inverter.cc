#include "server/inverter.h"

#include <spdlog/spdlog.h>

#include <cmath>

#include "actor/learning/idle.h"
#include "actor/learning/passes.h"
#include "actor/learning/windows.h"
#include "domain/jpeg.h"
#include "storage/targets.h"

namespace nudge {
namespace {

// Enough for efficient matrix products, and few enough that other tasks soon get their turn.
constexpr int kBatchTicks = 512;

// A large policy is slow, and what is not yet committed is done again after a failure.
constexpr int kWorkerBatchTicks = 32;

struct Batch {
  bool large_policy = false;
  int limit() const { return large_policy ? kWorkerBatchTicks : kBatchTicks; }

  std::vector<storage::CutProgress> episodes;
  std::vector<Demonstrated> windows;  // in the order of the episodes' targets
};

// A worker would refuse the whole batch for one damaged image, and would do so at every retry.
bool Legible(const Tick& tick, const std::vector<Image>& images) {
  for (const Image& image : images) {
    if (const auto frame = DecodeJpeg(image.jpeg); !frame.ok()) {
      spdlog::warn("tick {} is not inverted: camera '{}': {}", tick.index, image.camera,
                   frame.status().message());
      return false;
    }
  }
  return true;
}

// The next `limit` ticks to cut, with the idle ones marked. Fewer if no more are certain yet.
absl::StatusOr<std::vector<Tick>> ReadUncut(storage::Connection& sql,
                                            const storage::UncutEpisode& episode,
                                            const IdleRule& idle, int limit) {
  const int wanted = limit + 2 * idle.reach();
  NUDGE_ASSIGN_OR_RETURN(
      auto ticks, storage::ReadTicks(sql, episode.id, episode.cut_to - idle.reach(), wanted));
  ticks.resize(idle.Apply(ticks, episode.ended && std::ssize(ticks) < wanted));
  std::erase_if(ticks, [&](const Tick& tick) { return tick.index < episode.cut_to; });
  if (std::ssize(ticks) > limit) ticks.resize(limit);
  return ticks;
}

absl::Status AddEpisode(storage::Connection& sql, const storage::UncutEpisode& episode,
                        const Bundle& bundle, Batch& batch) {
  const PolicySpec& policy = bundle.spec;
  const int limit = batch.limit() + policy.horizon;
  NUDGE_ASSIGN_OR_RETURN(const auto ticks, ReadUncut(sql, episode, IdleRule(bundle), limit));
  const bool exhausted = std::ssize(ticks) < limit;
  const Cut cut = CutWindows(ticks, exhausted && episode.ended, policy);
  storage::CutProgress progress = {
      .episode = episode, .exhausted = exhausted, .takeover_ended = cut.takeover_ended};
  progress.another_pass =
      batch.large_policy && episode.ended && HasPassAfter(episode.pass, episode.human_ticks);
  if (cut.consumed > 0) progress.episode.cut_to = ticks[cut.consumed - 1].index + 1;
  for (const Window& window : cut.windows) {
    const Tick& first = ticks[window.first];
    const bool thinned = batch.large_policy && first.control == Control::kHuman;
    if ((thinned ? PassOf(first.index) : 0) != episode.pass) continue;
    Demonstrated shown = {.observation = first.observation};
    if (!policy.cameras.empty()) {
      NUDGE_ASSIGN_OR_RETURN(shown.observation.images,
                             storage::ReadImages(sql, episode.id, first.index));
      // Only a policy tick can lack them, and then its noise cannot be recovered.
      const std::vector<Image>& images = shown.observation.images;
      if (images.size() != policy.cameras.size() || !Legible(first, images)) continue;
    }
    for (const Tick& tick : std::span(ticks).subspan(window.first, window.rows)) {
      shown.actions.insert(shown.actions.end(), tick.action.begin(), tick.action.end());
    }
    batch.windows.push_back(std::move(shown));
    progress.targets.push_back(
        {.tick = first.index, .control = first.control, .rows = window.rows});
  }
  batch.episodes.push_back(std::move(progress));
  return absl::OkStatus();
}

absl::StatusOr<Batch> ReadBatch(storage::Connection& sql, const Task& task, const Bundle& bundle,
                                bool large_policy) {
  Batch batch{large_policy};
  NUDGE_ASSIGN_OR_RETURN(const auto uncut, storage::ListUncut(sql, task.id, batch.limit()));
  for (const storage::UncutEpisode& episode : uncut) {
    if (std::ssize(batch.windows) + std::ssize(batch.episodes) >= batch.limit()) break;
    NUDGE_RETURN_IF_ERROR(AddEpisode(sql, episode, bundle, batch));
  }
  return batch;
}

}  // namespace

absl::StatusOr<bool> InvertNextBatch(storage::Database& database, const Task& task,
                                     FeatureAudit& audit) {
  NUDGE_ASSIGN_OR_RETURN(const Policy* policy, task.served);
  const bool remote = policy->bundle().runtime == "worker";
  NUDGE_ASSIGN_OR_RETURN(Batch batch, database.Read([&](storage::Connection& sql) {
    return ReadBatch(sql, task, policy->bundle(), remote);
  }));
  if (batch.episodes.empty()) return false;

  for (const storage::CutProgress& progress : batch.episodes) {
    if (remote && progress.episode.ended && progress.exhausted && !progress.another_pass) {
      NUDGE_RETURN_IF_ERROR(audit.Check(database, task, progress.episode.id));
    }
  }
  NUDGE_ASSIGN_OR_RETURN(auto results, policy->Invert(batch.windows, task.instruction));
  auto result = results.begin();
  for (storage::CutProgress& progress : batch.episodes) {
    for (NoiseTarget& target : progress.targets) {
      target.features = std::move(result->features);
      target.noise = std::move(result->noise);
      // SQLite cannot store NaN, and would refuse the whole batch at every retry.
      target.error = std::isnan(result->error) ? INFINITY : result->error;
      target.calls = result++->calls;
    }
  }
  NUDGE_RETURN_IF_ERROR(database.Write([&](storage::Connection& sql) {
    for (const storage::CutProgress& progress : batch.episodes) {
      NUDGE_RETURN_IF_ERROR(storage::SaveProgress(sql, task.id, progress));
    }
    return absl::OkStatus();
  }));
  return true;
}

}  // namespace nudge
