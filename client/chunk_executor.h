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

// The inference delay: how many ticks before it is needed a chunk is requested. It is at most half
// the horizon, because a chunk must cover both its own delay and that of the next chunk.
struct Delay {
  int ticks = 0;  // zero means that the robot waits for each chunk

  // Raises the delay to the longest time that any of the last few chunks took to arrive.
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
// A chunk may also be accepted on a later tick, preferably before that tick's BeginTick. With a
// delay of d, a chunk is requested while d rows of the current one are still to run, and it then
// starts at its own row d. If it arrives later than that, there is no action and the robot should
// hold still. Anything planned before a takeover, a hold or an episode's start is dropped.
class ChunkExecutor {
 public:
  // Asks the caller to plan a chunk from this tick's observation.
  struct Request {
    std::uint64_t id = 0;
    std::vector<float> committed;  // rows that will run first, from this tick on
  };

  // Notices when the robot begins an episode, and may outlive the robot. Throws Error for a delay
  // that is negative or over half the horizon.
  explicit ChunkExecutor(const Robot& robot, Delay delay = {});

  // Without a robot, call BeginEpisode at the start of each episode. Otherwise rows left over from
  // the previous episode will run.
  explicit ChunkExecutor(const PolicySpec& policy, Delay delay = {});

  void BeginEpisode() { Drop(); }

  // Call it once a tick, with who is in control. Pass kPolicy also while waiting for a chunk.
  std::optional<Request> BeginTick(Control control);

  // Accepts a chunk of the policy's `chunk_rows` rows. Returns false and ignores the chunk if the
  // request is stale. Throws Error for a wrong size or a value that is not finite.
  //
  // Set `blend` if the chunk does not begin with the committed rows. The chunk is then shifted to
  // meet the last committed row, and the shift fades out over as many rows as were committed.
  bool Accept(const Request& request, std::span<const float> chunk, bool blend = false);

  // The policy's action for this tick, valid until the next call. Call it once a tick.
  std::optional<std::span<const float>> NextAction();

  // Whether the last NextAction returned the first action of a new chunk.
  bool started_chunk() const { return started_chunk_; }

  // The delay, in ticks, that the next request will use.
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

  // The state of the latest request, until its chunk starts to run.
  enum class Next { kNone, kAwaited, kReady };
  Next next_ = Next::kNone;
  std::uint64_t last_request_ = 0;
  int committed_ = 0;
  int waited_ = 0;
  std::vector<float> next_chunk_;
};

}  // namespace nudge
