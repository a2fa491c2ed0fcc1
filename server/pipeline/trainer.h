#pragma once

#include <optional>
#include <stop_token>

#include "actor/learning/learner.h"
#include "server/pipeline/guard.h"

namespace nudge {

// Feeds one task's new data to its learner and publishes the resulting versions. All its state can
// be rebuilt from the database, so after a failure, destroy it and create another.
class Trainer {
 public:
  Trainer(storage::Database& database, TaskRegistry& registry, const Task& task,
          const Policy& policy, const LearnerOptions& options)
      : database_(database), registry_(registry), task_(task), policy_(policy), options_(options) {}

  // Reads what is new, runs SFT and then Q-learning as `schedule` allows, and publishes a version
  // after each that had something to do.
  absl::Status Round(Schedule schedule, const std::stop_token& stop);

 private:
  absl::Status CatchUp(storage::Connection& sql);
  absl::Status LearnAndPublish(Coverage coverage);

  // Only a learned version has a `fit`.
  absl::Status Publish(const std::string& origin, const TensorFile& tensors,
                       std::optional<Fit> fit);

  storage::Database& database_;
  TaskRegistry& registry_;
  const Task& task_;
  const Policy& policy_;
  const LearnerOptions options_;

  Guard guard_{database_, task_, policy_};
  std::optional<Experience> experience_;
  storage::DataCursor cursor_;
  Coverage coverage_;        // of the last round
  std::int64_t parent_ = 0;  // of the next version
  bool restarted_ = false;   // a label forced a reload, and nothing has been published since
};

}  // namespace nudge
