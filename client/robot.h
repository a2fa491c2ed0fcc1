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

  // The observation or the action could not be had, as when a camera fails. Give the last good
  // state; no images are needed. The tick teaches nothing, but a human one still counts as help.
  bool unusable = false;

  // Cameras that are only for people to watch. It is called on the ticks that send previews, and
  // its frames need to last only until Step returns.
  std::function<std::vector<CameraFrame>()> views;
};

struct EndDetails {
  std::optional<float> reward;  // by default 1 on success, else 0
  std::vector<float> features;  // of the last observation; they let a time-out's last chunk teach
  bool discard = false;         // keep the ticks but learn nothing from them
};

// A robot's link to the server, and its copy of the actor. Threads of its own send, reconnect and
// send again; if the server goes away the robot carries on with the version that it has. Ticks
// wait for their acknowledgement on disk, and it also sends those that an earlier robot of this
// server and task left there.
//
// Call it from one thread at a time, except for status(). Only the constructor, Sync, Close and
// the destructor wait for the network. The other calls allocate. Any may throw Error, and one that
// refuses its arguments changes nothing.
class Robot {
 public:
  // Throws if the server refuses the task or the policy, or cannot be reached in time.
  Robot(const std::string& address, RobotOptions options);
  Robot(Robot&&) noexcept;
  ~Robot();

  const Bundle& bundle() const;

  // Adopts the version that the server last named, so an episode is the work of one version.
  // An episode that is still open ends as aborted. Throws while the server refuses this robot.
  void BeginEpisode();

  // The noise [horizon, noise_width] to decode the next chunk from. It is recorded with the next
  // policy tick, unless a takeover comes first.
  std::vector<float> Noise(std::span<const float> features);

  // Noise in two halves, for a chunk that starts some ticks after its observation; client/runner.h
  // does this for you. BeginReplan says that this tick's observation is planned from. What it gives
  // draws from the episode's version on any thread; decode the result's `noise`. StartChunk records
  // it as the next policy tick's, and `noise` must then be what was really decoded.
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

  // Reports one tick: what the robot saw, and the action that it then really sent. Ticks at a
  // rate far from the policy's are kept, and the status warns of them.
  //
  // A takeover's ticks, and a tick that is planned from, need an image from every camera.
  // Their frames are copied here and compressed on another thread. Other ticks may go without
  // images. Any that they have are checked, and a few a second are sent as small previews.
  //
  // With a `history`, every tick needs its images. It is held back, also from Sync, until a later
  // tick needs them too, that many ticks have passed, or the episode ends.
  void Step(Observation observation, std::span<const float> action_sent, Control control,
            const StepDetails& details = {});

  void EndEpisode(Outcome outcome, EndDetails details = {});

  // Blocks until the server has committed all that was reported, and whatever version it had
  // named by then is here. Throws if that takes longer than `timeout`; nothing is lost by it.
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
