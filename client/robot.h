#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/error.h"
#include "client/link/options.h"
#include "client/link/status.h"
#include "domain/jpeg.h"
#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

struct CameraFrame {
  std::string camera;
  FrameView frame;
};

struct StepDetails {
  float reward = 0;
  std::optional<std::int64_t> capture_ns;  // now by default; a simulator must give its own time
  std::vector<CameraFrame> frames;         // of the cameras that have no JPEG in the observation

  // Set this if the observation or the action is not available, as when a camera fails. Pass the
  // last good state; no images are needed. Nothing is learned from the tick, but a takeover tick
  // still means that the episode was not unaided.
  bool unusable = false;

  // Returns frames from extra cameras that the policy does not use and that are only shown in the
  // console. It is called on the ticks that send previews, and the frames must stay valid until
  // Step returns.
  std::function<std::vector<CameraFrame>()> views;
};

struct EndDetails {
  std::optional<float> reward;  // by default 1 on success, else 0
  std::vector<float> features;  // of the last observation; needed to learn from a time-out
  bool discard = false;         // keep the ticks but learn nothing from them
};

// A robot's connection to the server, and its copy of the actor. Background threads send ticks,
// reconnect and resend. If the server becomes unreachable, the robot continues with the version
// that it has. Ticks are kept on disk until the server acknowledges them, and ticks that an earlier
// robot left there for the same server and task are sent too.
//
// Call it from one thread at a time, except for status(). Only the constructor, Sync, Close and the
// destructor wait for the network. The other calls allocate memory. Any call may throw Error, and a
// call that rejects its arguments changes nothing.
class Robot {
 public:
  // Throws if the server refuses the task or the policy, or cannot be reached in time.
  Robot(const std::string& address, RobotOptions options);
  Robot(Robot&&) noexcept;
  ~Robot();

  const Bundle& bundle() const;

  // Switches to the version that the server last chose, and keeps it for the whole episode. An
  // episode that is still open ends as aborted. Throws while the server refuses this robot.
  void BeginEpisode();

  // The noise [horizon, noise_width] to decode the next chunk from. It is recorded with the next
  // policy tick, unless a takeover comes first.
  std::vector<float> Noise(std::span<const float> features);

  // Noise split into two calls, for a chunk that starts some ticks after its observation. Runner
  // (client/runner.h) does this for you. BeginReplan marks this tick's observation as the one that
  // is planned from, and returns a function that draws from the episode's version on any thread.
  // Decode the `noise` of its result. StartChunk records that result with the next policy tick, and
  // its `noise` must then be the noise that was really decoded.
  using DrawNoise = std::function<Replan(std::span<const float> features)>;
  DrawNoise BeginReplan();
  void StartChunk(Replan replan);

  // For a policy with a `history`: the observations of the episode's last ticks, oldest first.
  // PlanFor and Runner add them to the one that they plan from.
  std::vector<Observation> RecentObservations();

  // The id of the episode that is open.
  const std::string& episode() const;

  // Counts the episodes begun, for a ChunkExecutor to watch. Any thread may read it, also after the
  // robot is gone.
  std::shared_ptr<const std::atomic<std::int64_t>> episodes_begun() const;

  // Reports one tick: what the robot saw, and the action that it then really sent. If ticks come at
  // a rate far from the policy's, they are still kept, and the status shows a warning.
  //
  // A takeover's ticks, and a tick that is planned from, need an image from every camera.
  // Their frames are copied here and compressed on another thread. Other ticks may go without
  // images. Any that they have are checked, and a few a second are sent as small previews.
  //
  // If the policy has a `history`, every tick needs its images. A tick is then not sent, even by
  // Sync, until a later tick needs its images, `history` more ticks have passed, or the episode
  // ends.
  void Step(Observation observation, std::span<const float> action_sent, Control control,
            const StepDetails& details = {});

  void EndEpisode(Outcome outcome, EndDetails details = {});

  // Blocks until the server has stored everything that was reported, and the version that it had
  // chosen by then has arrived. Throws if no data moves for `timeout`, which loses no ticks.
  void Sync(Seconds timeout = Seconds(30));

  // Aborts an open episode, syncs and disconnects. If it throws, the unsent ticks are on disk
  // for a later robot. It can be called again, and the destructor does not wait a second time.
  void Close();

  RobotStatus status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nudge
