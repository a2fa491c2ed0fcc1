#include "server/pipeline/inverter.h"

#include <spdlog/spdlog.h>

#include "domain/jpeg.h"
#include "inversion/velocity_field.h"
#include "server/pipeline/cutting.h"
#include "server/pipeline/passes.h"

namespace nudge {
namespace {

// Enough for efficient matrix products, and few enough that other tasks soon get their turn.
constexpr int kBatchTicks = 512;

// A large policy is slow, and what is not yet committed is done again after a failure.
constexpr int kWorkerBatchWindows = 32;

// Inversion gives an error above this only if every decode overflowed or was not a number.
constexpr float kNoFiniteDecode = 1e29f;

absl::StatusOr<std::vector<EpisodePiece>> ReadBatch(storage::Connection& sql, const Task& task,
                                                    const Bundle& bundle, bool large_policy) {
  const int limit = large_policy ? kWorkerBatchWindows : kBatchTicks;
  NUDGE_ASSIGN_OR_RETURN(const auto uncut, storage::ListUncut(sql, task.id, limit));
  std::vector<EpisodePiece> batch;
  std::ptrdiff_t filled = 0;
  for (auto episode = uncut.begin(); episode != uncut.end() && filled < limit; ++episode) {
    // Running episodes go first, because an operator is waiting for their result.
    if (large_policy && episode->ended && !uncut.front().ended) break;
    NUDGE_ASSIGN_OR_RETURN(batch.emplace_back(),
                           CutNextPiece(sql, *episode, bundle, large_policy,
                                        large_policy ? TicksAtOnce(episode->pass) : limit));
    filled += 1 + std::ssize(batch.back().windows);
  }
  return batch;
}

// Without a usable observation at a takeover's end, a window is continued from its own.
absl::Status AddContinuations(const Policy& policy, const Task& task, EpisodePiece& piece) {
  for (const auto& [tick, observation] : piece.last_observations) {
    const auto continuation = policy.Continuation(observation, task.instruction);
    if (FailsOnThisInput(continuation.status())) continue;
    NUDGE_RETURN_IF_ERROR(continuation.status());
    for (ReadyWindow& window : piece.windows) {
      if (window.last_tick == tick) window.shown.continuation = *continuation;
    }
  }
  return absl::OkStatus();
}

// Like Policy::Invert, but a window on which the policy fails does not fail the others. Bisection
// finds that window. It is retried once, since the GPU may only have been short of memory for a
// moment.
absl::Status InvertEach(const Policy& policy, const Task& task,
                        std::span<const Demonstrated> windows,
                        std::vector<absl::StatusOr<Inverted>>& results, bool tried_alone = false) {
  auto inverted = policy.Invert(windows, task.instruction);
  if (inverted.ok()) {
    for (Inverted& result : *inverted) {
      results.emplace_back(std::move(result));
      if (!(results.back()->error < kNoFiniteDecode)) {
        results.back() = absl::OutOfRangeError("the policy gave an action that is not finite");
      }
    }
    return absl::OkStatus();
  }
  if (!FailsOnThisInput(inverted.status())) return inverted.status();
  if (tried_alone) {
    results.emplace_back(inverted.status());
    return absl::OkStatus();
  }
  if (windows.size() == 1) return InvertEach(policy, task, windows, results, true);
  NUDGE_RETURN_IF_ERROR(InvertEach(policy, task, windows.first(windows.size() / 2), results));
  return InvertEach(policy, task, windows.subspan(windows.size() / 2), results);
}

// Decoding JPEGs is expensive, so this is checked only after a failure.
bool HasDamagedImage(const Observation& observation) {
  return std::ranges::any_of(observation.history, HasDamagedImage) ||
         std::ranges::any_of(observation.images,
                             [](const Image& image) { return !DecodeJpeg(image.jpeg).ok(); });
}

void AddResult(const Task& task, ReadyWindow& window, absl::StatusOr<Inverted>& result,
               storage::CutProgress& progress) {
  NoiseTarget& target = window.target;
  TickUse use = window.resampled ? TickUse::kResampled : TickUse::kTaught;
  if (!result.ok()) {
    use = HasDamagedImage(window.shown.observation) ? TickUse::kUnusable : TickUse::kPolicyFailed;
    spdlog::warn("task '{}': tick {} of episode {} is not used for training: {}", task.name,
                 target.tick, progress.episode.number, result.status().message());
  } else if (result->error > kReachableError) {
    use = TickUse::kUnreachable;
  }
  if (target.control == Control::kHuman) progress.uses[target.tick] = use;
  if (!result.ok()) return;
  target.features = std::move(result->features);
  target.noise = std::move(result->noise);
  target.error = result->error;
  target.calls = result->calls;
  progress.targets.push_back(std::move(target));
}

}  // namespace

absl::StatusOr<bool> InvertNextBatch(storage::Database& database, const Task& task,
                                     FeatureAudit& audit) {
  NUDGE_ASSIGN_OR_RETURN(const Policy* policy, task.served);
  const bool remote = policy->bundle().runtime == "worker";
  NUDGE_ASSIGN_OR_RETURN(auto batch, database.Read([&](storage::Connection& sql) {
    return ReadBatch(sql, task, policy->bundle(), remote);
  }));
  if (batch.empty()) return false;

  std::vector<Demonstrated> windows;
  for (EpisodePiece& piece : batch) {
    const storage::CutProgress& progress = piece.progress;
    if (remote && progress.episode.ended && progress.exhausted && !progress.another_pass) {
      NUDGE_RETURN_IF_ERROR(audit.Check(database, task, progress.episode.id));
    }
    NUDGE_RETURN_IF_ERROR(AddContinuations(*policy, task, piece));
    for (ReadyWindow& window : piece.windows) windows.push_back(std::move(window.shown));
  }
  std::vector<absl::StatusOr<Inverted>> results;
  NUDGE_RETURN_IF_ERROR(InvertEach(*policy, task, windows, results));
  std::size_t next = 0;
  for (EpisodePiece& piece : batch) {
    for (ReadyWindow& window : piece.windows) {
      window.shown = std::move(windows[next]);
      AddResult(task, window, results[next++], piece.progress);
    }
  }
  NUDGE_RETURN_IF_ERROR(database.Write([&](storage::Connection& sql) {
    for (const EpisodePiece& piece : batch) {
      NUDGE_RETURN_IF_ERROR(storage::SaveProgress(sql, task.id, piece.progress));
    }
    return absl::OkStatus();
  }));
  // Warm the worker's cache. A failure is ignored here, and reported when these windows are
  // inverted.
  for (const EpisodePiece& piece : batch) {
    if (!piece.upcoming.empty()) policy->Field(piece.upcoming, task.instruction).IgnoreError();
  }
  return true;
}

}  // namespace nudge
