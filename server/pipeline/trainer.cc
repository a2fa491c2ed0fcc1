#include "server/pipeline/trainer.h"

#include <spdlog/spdlog.h>

#include "actor/actor.h"
#include "server/pipeline/guard.h"
#include "server/versions/publishing.h"
#include "storage/versions.h"

namespace nudge {

absl::Status Trainer::CatchUp(storage::Connection& sql) {
  storage::SavedLearner saved{.cursor = cursor_};
  if (learner_ == nullptr) {
    NUDGE_ASSIGN_OR_RETURN(saved, storage::ReadLearner(sql, task_.id));
  }
  // Weights cannot unlearn an episode, so a label on one that they have seen starts them anew.
  NUDGE_ASSIGN_OR_RETURN(restarted_, storage::RelabelledSince(sql, task_.id, saved.cursor));
  if (learner_ == nullptr || restarted_) {
    NUDGE_ASSIGN_OR_RETURN(
        learner_, Learner::Create(policy_.spec(), options_, restarted_ ? "" : saved.state));
    experience_.emplace(policy_.spec(), options_);
    cursor_ = {};
  }
  NUDGE_ASSIGN_OR_RETURN(
      cursor_, storage::ReadNewData(
                   sql, task_.id, cursor_,
                   [this](const NoiseTarget& target) { experience_->AddCorrection(target); },
                   [this](const Episode& episode) { experience_->AddEpisode(episode); }));
  NUDGE_ASSIGN_OR_RETURN(const VersionSummary latest, storage::LatestLearned(sql, task_.id));
  parent_ = restarted_ ? 0 : latest.number;
  restarted_ &= latest.origin != kPriorOrigin;
  return absl::OkStatus();
}

absl::Status Trainer::Round(Schedule schedule, const std::stop_token& stop) {
  NUDGE_RETURN_IF_ERROR(database_.Read([this](storage::Connection& sql) { return CatchUp(sql); }));
  const bool at_once = schedule == Schedule::kBoth && learner_->ReinforceWouldImitate(*experience_);
  if (schedule != Schedule::kReward && !at_once) {
    NUDGE_ASSIGN_OR_RETURN(const bool learned, learner_->Imitate(*experience_, stop));
    if (learned) NUDGE_RETURN_IF_ERROR(Publish(kSftOrigin, learner_->ActorTensors()));
  }
  if (schedule != Schedule::kCorrections) {
    NUDGE_ASSIGN_OR_RETURN(const bool learned,
                           learner_->Reinforce(*experience_, stop, schedule == Schedule::kBoth));
    if (learned) NUDGE_RETURN_IF_ERROR(Publish(kQOrigin, learner_->ActorTensors()));
  }
  // Nothing is left to learn from, so robots must stop running what was learned before.
  if (restarted_) NUDGE_RETURN_IF_ERROR(Publish(kPriorOrigin, Actor::PriorTensors(policy_.spec())));
  return database_.Write([this](storage::Connection& sql) {
    // With every correction discarded, there is no actor left to withhold.
    if (experience_->corrections().count == 0) {
      NUDGE_RETURN_IF_ERROR(storage::SetWithheld(sql, task_.id, ""));
    }
    return storage::MarkLearned(sql, task_.id, cursor_.revision);
  });
}

absl::Status Trainer::Publish(const std::string& origin, const TensorFile& tensors) {
  NUDGE_ASSIGN_OR_RETURN(const Actor actor, Actor::Draft(tensors, policy_.spec()));
  const bool learned = origin != kPriorOrigin;
  NUDGE_ASSIGN_OR_RETURN(
      const std::string withheld,
      learned ? ReasonToWithhold(database_, task_, policy_, actor) : std::string());
  if (!withheld.empty()) {
    spdlog::warn("task '{}': withheld a version ({})", task_.name, withheld);
    return database_.Write(
        [&](storage::Connection& sql) { return storage::SetWithheld(sql, task_.id, withheld); });
  }
  VersionSummary version = {.origin = origin,
                            .parent = parent_,
                            .targets_seen = experience_->corrections().added,
                            .episodes_seen = experience_->episodes()};
  const storage::SavedLearner saved = {cursor_, learner_->Save()};
  NUDGE_RETURN_IF_ERROR(database_.Write([&](storage::Connection& sql) -> absl::Status {
    NUDGE_ASSIGN_OR_RETURN(version.number,
                           AddNextVersion(sql, task_, policy_.spec(), tensors, version));
    if (learned) NUDGE_RETURN_IF_ERROR(storage::SetWithheld(sql, task_.id, ""));
    return storage::SaveLearner(sql, task_.id, saved);
  }));
  parent_ = version.number;
  restarted_ = false;
  spdlog::info("task '{}': version {} ({}) from {} corrections and {} episodes", task_.name,
               version.number, origin, version.targets_seen, version.episodes_seen);
  return registry_.Refresh(task_);
}

}  // namespace nudge
