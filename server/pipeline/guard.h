#pragma once

#include <map>
#include <memory>

#include "actor/actor.h"
#include "server/registry/task_registry.h"
#include "storage/targets.h"

namespace nudge {

// Decodes an actor's mean noise on the task's newest held-out corrections. A chunk is wild if it is
// two scaled units from the correction, and ten times worse than zero noise's. An actor is withheld
// if more than one in twenty are wild, but one among eight or more is taken for an outlier.
//
// For one thread at a time.
class Guard {
 public:
  struct Finding {
    Fit fit;               // with its errors alone
    std::string withhold;  // the reason to; empty if there is none
  };

  Guard(storage::Database& database, const Task& task, const Policy& policy)
      : database_(database), task_(task), policy_(policy) {}

  // Does what does not depend on the actor, so that a large policy can work while it is learned.
  absl::Status Prepare();

  // Each call needs a Prepare before it.
  absl::StatusOr<Finding> Check(const Actor& actor);

 private:
  // A correction is taken as the decode of its target, in which it is already resampled and has no
  // joint that the policy cannot move.
  struct Reference {
    std::vector<float> chunk;
    float frozen_error = 0;
  };

  struct Batch {
    std::vector<NoiseTarget> targets;
    std::shared_ptr<VelocityField> field;
  };

  // Takes the next windows from `waiting_`. One on which the policy fails leaves the batch empty.
  absl::Status NextBatch();
  absl::StatusOr<Batch> Encode(std::span<const std::pair<storage::EpisodeId, NoiseTarget>> stored);
  absl::StatusOr<std::vector<float>> Errors(const Actor& actor) const;

  storage::Database& database_;
  const Task& task_;
  const Policy& policy_;
  std::vector<std::pair<storage::EpisodeId, NoiseTarget>> waiting_;  // newest first
  Batch batch_;
  std::map<std::int64_t, Reference> references_;  // by the target's id
};

}  // namespace nudge
