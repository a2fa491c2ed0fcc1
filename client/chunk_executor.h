#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/error.h"
#include "domain/policy_spec.h"
#include "domain/tick.h"

namespace nudge {

class Robot;

// How many ticks ahead a chunk is asked for. It never passes half the horizon, since a chunk must
// cover both its own delay and the next one's.
struct Delay {
  int ticks = 0;  // zero is synchronous running

  // Raises it to the longest that any of the last few chunks took to come.
  bool estimate = false;
};

// Decides when to replan and which row to run. It has no thread or clock, and never blocks:
//
//   ChunkExecutor executor(robot);
//   robot.BeginEpisode();
//   for (each tick) {
//     if (auto request = executor.BeginTick(control)) executor.Accept(*request, Plan(observation));
//     if (auto action = executor.NextAction()) Send(*action);
//   }
//
// A chunk may also be accepted on a later tick, best before that tick's BeginTick. With a delay of
// d, it is asked for while d rows of the last one are still to run, and then starts at its row d.
// If it is later than that there is no action, and the robot should hold still. Anything planned
// before a takeover, a hold or an episode's start is dropped.
class ChunkExecutor {
 public:
  // Plan from this tick's observation.
  struct Request {
    std::uint64_t id = 0;
    std::vector<float> committed;  // rows that will run first, from this tick on
  };

  // Sees for itself when the robot begins an episode, and may outlive it. Throws Error for a delay
  // that is negative or over half the horizon.
  explicit ChunkExecutor(const Robot& robot, Delay delay = {});

  // With no robot, call BeginEpisode at each episode's start, or the last one's rows will run.
  explicit ChunkExecutor(const PolicySpec& policy, Delay delay = {});

  void BeginEpisode() { Drop(); }

  // Call it once a tick, with who is in control. While waiting for a chunk, that is the policy.
  std::optional<Request> BeginTick(Control control);

  // Takes the policy's `chunk_rows`. Returns false, and ignores them, if the request has gone
  // stale. Throws Error for another size or a value that is not finite.
  //
  // `blend` is for a chunk that does not begin with the committed rows. It is shifted to meet the
  // last of them, and the shift fades over as many rows again.
  bool Accept(const Request& request, std::span<const float> chunk, bool blend = false);

  // The policy's action for this tick, valid until the next call. Call it once a tick.
  std::optional<std::span<const float>> NextAction();

  // Whether that action was the first to run of the chunk last accepted before it.
  bool started_chunk() const { return started_chunk_; }

  // In ticks, for the next request.
  int delay() const;

 private:
  void Drop();
  void DropIfEpisodeChanged();
  void SwitchIfDue();

  int width_;
  int horizon_;
  int execute_;
  Delay delay_;
  std::array<int, 8> recent_waits_{};
  std::size_t accepted_ = 0;
  std::shared_ptr<const std::atomic<std::int64_t>> episodes_begun_;  // null with no robot
  std::int64_t episode_ = 0;

  // Rows [row_, stop_) of the chunk are still to run.
  std::vector<float> chunk_;
  int row_ = 0;
  int stop_ = 0;
  bool unstarted_ = false;
  bool started_chunk_ = false;

  // The last request, until its chunk takes over.
  enum class Next { kNone, kAwaited, kReady };
  Next next_ = Next::kNone;
  std::uint64_t last_request_ = 0;
  int committed_ = 0;
  int waited_ = 0;
  std::vector<float> next_chunk_;
};

}  // namespace nudge
