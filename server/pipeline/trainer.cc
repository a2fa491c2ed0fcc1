#include "server/pipeline/trainer.h"

#include <spdlog/spdlog.h>

#include <future>

#include "actor/actor.h"
#include "server/maintenance/pruning.h"
#include "server/versions/publishing.h"
#include "storage/versions.h"

namespace nudge {

absl::Status Trainer::CatchUp(storage::Connection& sql) {
  storage::SavedLearner saved{cursor_, coverage_};
  if (!experience_) {
    NUDGE_ASSIGN_OR_RETURN(saved, storage::ReadLearner(sql, task_.id));
  }
  // A label on an episode that was already read makes all of the experience out of date.
  NUDGE_ASSIGN_OR_RETURN(restarted_, storage::RelabelledSince(sql, task_.id, saved.cursor));
  if (!experience_ || restarted_) {
    experience_.emplace(policy_.spec(), options_);
    cursor_ = {};
    coverage_ = restarted_ ? Coverage() : saved.coverage;
  }
  NUDGE_ASSIGN_OR_RETURN(
      cursor_, storage::ReadNewData(
                   sql, task_.id, cursor_, experience_->capacity(),
                   [this](const NoiseTarget& target) { experience_->AddCorrection(target); },
                   [this](const Episode& episode) { experience_->AddEpisode(episode); }));
  NUDGE_ASSIGN_OR_RETURN(const VersionSummary latest, storage::LatestLearned(sql, task_.id));
  parent_ = restarted_ ? 0 : latest.number;
  restarted_ &= latest.origin != kPriorOrigin;
  return absl::OkStatus();
}

absl::Status Trainer::Round(Schedule schedule, const std::stop_token& stop) {
  NUDGE_RETURN_IF_ERROR(database_.Read([this](storage::Connection& sql) { return CatchUp(sql); }));
  while (const auto next = NextRound(*experience_, coverage_, schedule)) {
    if (stop.stop_requested()) return absl::CancelledError("the server is stopping");
    NUDGE_RETURN_IF_ERROR(LearnAndPublish(*next));
  }
  // Nothing is left to learn from, so robots must stop running what was learned before.
  if (restarted_) {
    NUDGE_RETURN_IF_ERROR(Publish(kPriorOrigin, Actor::PriorTensors(policy_.spec()), std::nullopt));
  }
  return database_.Write([this](storage::Connection& sql) {
    // With every correction discarded, there is no actor left to withhold.
    if (experience_->corrections().count == 0) {
      NUDGE_RETURN_IF_ERROR(storage::SetWithheld(sql, task_.id, ""));
    }
    return storage::MarkLearned(sql, task_.id, cursor_.revision);
  });
}

absl::Status Trainer::LearnAndPublish(Coverage coverage) {
  // A worker computes on another processor, so it may as well start now.
  const auto when =
      policy_.bundle().runtime == "worker" ? std::launch::async : std::launch::deferred;
  std::future<absl::Status> prepared = std::async(when, &Guard::Prepare, &guard_);
  NUDGE_ASSIGN_OR_RETURN(const LearnedActor learned, Learn(*experience_, coverage, options_));
  NUDGE_RETURN_IF_ERROR(prepared.get());
  NUDGE_ASSIGN_OR_RETURN(const Actor actor, Actor::Draft(learned.tensors, policy_.spec()));
  NUDGE_ASSIGN_OR_RETURN(Guard::Finding found, guard_.Check(actor));
  const bool reinforced = std::exchange(coverage_, coverage).transitions != coverage.transitions;
  if (!found.withhold.empty()) {
    spdlog::warn("task '{}': withheld a version ({})", task_.name, found.withhold);
    return database_.Write([&](storage::Connection& sql) {
      return storage::SetWithheld(sql, task_.id, found.withhold);
    });
  }
  found.fit.critic_loss = learned.critic_loss;
  found.fit.contradicted = learned.contradictions.share;
  found.fit.contradicting_episodes = learned.contradictions.episodes;
  NUDGE_RETURN_IF_ERROR(Publish(reinforced ? kQOrigin : kSftOrigin, learned.tensors, found.fit));
  return PruneVersions(database_, task_, [] { return false; });
}

absl::Status Trainer::Publish(const std::string& origin, const TensorFile& tensors,
                              std::optional<Fit> fit) {
  VersionSummary version = {.origin = origin,
                            .parent = parent_,
                            .targets_seen = experience_->corrections().added,
                            .episodes_seen = experience_->episodes()};
  NUDGE_RETURN_IF_ERROR(database_.Write([&](storage::Connection& sql) -> absl::Status {
    NUDGE_ASSIGN_OR_RETURN(version.number,
                           AddNextVersion(sql, task_, policy_.spec(), tensors, version));
    if (fit) {
      NUDGE_ASSIGN_OR_RETURN(const PedalCounts uses, storage::CountUses(sql, task_.id, 0));
      fit->version = version.number;
      fit->unreachable = uses.unreachable / std::max<double>(1, uses.taught + uses.unreachable);
      NUDGE_RETURN_IF_ERROR(storage::AddFit(sql, task_.id, *fit));
      NUDGE_RETURN_IF_ERROR(storage::SetWithheld(sql, task_.id, ""));
    }
    return storage::SaveLearner(sql, task_.id, {cursor_, coverage_});
  }));
  parent_ = version.number;
  restarted_ = false;
  spdlog::info("task '{}': version {} ({}) from {} corrections and {} episodes", task_.name,
               version.number, origin, version.targets_seen, version.episodes_seen);
  return registry_.Refresh(task_);
}

}  // namespace nudge
