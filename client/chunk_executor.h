#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/error.h"
#include "domain/policy_spec.h"
#include "domain/tick.h"

namespace nudge {

// Decides when to replan and which row to run. It has no thread or clock, and never blocks:
//
//   executor.BeginEpisode();
//   for (each tick) {
//     if (auto request = executor.BeginTick(control)) executor.Accept(*request, Plan(observation));
//     if (auto action = executor.NextAction()) Send(*action);
//   }
//
// A chunk may also be accepted on a later tick; until then there is no action, and the robot
// should hold still. Anything planned before a takeover, a hold or an episode's start is dropped.
class ChunkExecutor {
 public:
  // Plan from this tick's observation.
  struct Request {
    std::uint64_t id = 0;
  };

  explicit ChunkExecutor(const PolicySpec& policy)
      : width_(policy.action_size()), horizon_(policy.horizon), execute_(policy.execute) {}

  void BeginEpisode() { Drop(); }

  // Call it once a tick, with who is in control.
  std::optional<Request> BeginTick(Control control);

  // Takes `horizon` rows. Returns false, and ignores them, if the request has gone stale.
  // Throws Error for another size or a value that is not finite.
  bool Accept(Request request, std::span<const float> chunk);

  // The policy's action for this tick, valid until the next call. Call it once a tick.
  std::optional<std::span<const float>> NextAction();

 private:
  void Drop();

  int width_;
  int horizon_;
  int execute_;
  std::vector<float> chunk_;
  int rows_left_ = 0;
  std::uint64_t last_request_ = 0;
  bool awaiting_ = false;
};

}  // namespace nudge
