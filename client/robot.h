#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/error.h"
#include "client/waiting.h"
#include "domain/jpeg.h"
#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

struct RobotOptions {
  std::string task;
  std::filesystem::path policy;  // the bundle's folder; its weights are not needed
  std::string name;              // for people to read; the host's name by default

  // How long the constructor waits for the server and its current version. With zero it does not
  // wait, and runs the unadapted policy until they come.
  Seconds connect_timeout{10};

  // How long Close and the destructor wait for the last acknowledgement.
  Seconds close_timeout{30};

  // The room for ticks that wait for the server. Past half of it only corrections are added, and
  // when it is full they displace the other ticks.
  std::size_t backlog_bytes = std::size_t{2} << 30;

  std::optional<std::uint64_t> seed;  // of the noise; random by default

  // Told, from any thread, when the link is lost or back, when ticks are lost and when the tick
  // rate is wrong. The default writes a line to standard error.
  std::function<void(const std::string&)> notify;

  WaitHook while_waiting;

  // Where those ticks wait, so that they outlive this process. Robots may share it. By default
  // $NUDGE_SPOOL, else nudge/spool under $XDG_STATE_HOME or ~/.local/state.
  std::filesystem::path spool;
};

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
};

struct EndDetails {
  std::optional<float> reward;  // by default 1 on success, else 0
  std::vector<float> features;  // of the last observation; they let a time-out's last chunk teach
  bool discard = false;         // keep the ticks but learn nothing from them
};

struct SpoolStatus {
  std::string folder;             // this robot's own
  std::size_t bytes = 0;          // that wait for the server, out of `backlog_bytes`
  std::int64_t unwritten = 0;     // the newest records, which a crash at this moment would lose
  std::size_t adopted_bytes = 0;  // left by earlier robots, and being sent
  std::string problem;            // why the disk is not being written
};

struct RobotStatus {
  bool connected = false;
  bool session_running = false;
  std::string instruction;
  std::int64_t version = 0;         // that this episode runs
  std::int64_t next_version = 0;    // that the next episode will run
  std::int64_t unacknowledged = 0;  // ticks and episode ends
  std::int64_t lost_ticks = 0;      // dropped from a full backlog, refused, or gone from the server

  // The first of: why nothing is acknowledged, the spool's problem, a wrong tick rate in this
  // episode, and why the task's learning is stuck, withheld or behind.
  std::string problem;
  SpoolStatus spool;

  // Of this episode or the last, as the CLI and the console show it. It is 0 until the server has
  // stored one of its ticks.
  std::int64_t episode_number = 0;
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
  // draws from the episode's version on any thread. StartChunk records that draw, with the noise
  // really decoded in its place, as the next policy tick's.
  using DrawNoise = std::function<Replan(std::span<const float> features)>;
  DrawNoise BeginReplan();
  void StartChunk(Replan replan);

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
  // images, and any that they have are checked but not sent.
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
