#pragma once

#include <map>
#include <memory>

#include "actor/actor.h"
#include "server/registry/task_registry.h"
#include "storage/targets.h"

namespace nudge {

// A sanity check before an actor is published. It decodes the actor's mean noise on the task's
// newest held-out corrections, and compares the chunks with what the operator did. A chunk fails if
// its MSE in scaled units is above 4 and over ten times that of zero noise. The actor is withheld
// if more than 5% fail, except that a single failure among eight or more is treated as an outlier.
//
// For one thread at a time.
class Guard {
 public:
  struct Finding {
    Fit fit;               // only `held_out` and the errors are set
    std::string withhold;  // why the actor must be withheld; empty if it passed
  };

  Guard(storage::Database& database, const Task& task, const Policy& policy)
      : database_(database), task_(task), policy_(policy) {}

  // Does the part that does not depend on the actor, so that a worker can do it while the actor is
  // being trained.
  absl::Status Prepare();

  // Each call needs a Prepare before it.
  absl::StatusOr<Finding> Check(const Actor& actor);

 private:
  // The reference chunk is the decoded target and not the recorded actions, because it is already
  // resampled and leaves out joints that the policy cannot move.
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
