#include "client/robot.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <deque>
#include <random>

#include "actor/exploration.h"
#include "client/history.h"
#include "client/link/uplink.h"
#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {
namespace {

RobotOptions Completed(RobotOptions options) {
  if (options.name.empty()) {
    std::array<char, kMaxNameBytes> host{};
    options.name = gethostname(host.data(), host.size() - 1) == 0 ? host.data() : "robot";
  }
  if (!options.notify) {
    options.notify = [](const std::string& line) {
      std::fprintf(stderr, "nudge: %s\n", line.c_str());
    };
  }
  if (options.spool.empty()) options.spool = DefaultSpoolRoot();
  if (!(options.preview_hz >= 0)) throw Error(Invalid("preview_hz must be zero or more"));
  OrThrow(CheckName("the task's name", options.task));
  OrThrow(CheckName("the robot's name", options.name));
  return options;
}

// Adds a placeholder JPEG for each raw frame, so that the tick can be validated before its frames
// are compressed.
void AddStandIns(const std::vector<CameraFrame>& frames, Observation& observation) {
  for (const auto& [camera, frame] : frames) {
    OrThrow(At(absl::StrCat("camera '", camera, "'"), CheckFrame(frame)));
    observation.images.push_back({camera, "\xff\xd8"});
  }
}

std::vector<Frame> Copies(const std::vector<CameraFrame>& frames, std::vector<Frame> copies) {
  copies.resize(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const FrameView& frame = frames[i].frame;
    copies[i].height = frame.height;
    copies[i].width = frame.width;
    copies[i].rgb.assign(frame.rgb.begin(), frame.rgb.end());
  }
  return copies;
}

// Copies what a tick's previews are made from. The policy's own cameras are among them unless
// `observation` is null.
std::vector<View> ViewsOf(const Observation* observation, const StepDetails& details) {
  std::vector<CameraFrame> frames = details.views ? details.views() : std::vector<CameraFrame>();
  std::vector<View> views;
  if (observation != nullptr) {
    frames.insert(frames.begin(), details.frames.begin(), details.frames.end());
    const std::size_t jpegs = observation->images.size() - details.frames.size();
    for (const auto& [camera, jpeg] : std::span(observation->images).first(jpegs)) {
      views.push_back({.camera = camera, .jpeg = jpeg});
    }
  }
  for (const auto& [camera, frame] : frames) {
    OrThrow(CheckName("a view's name", camera));
    OrThrow(At(absl::StrCat("view '", camera, "'"), CheckFrame(frame)));
    views.push_back({camera, {frame.height, frame.width, {frame.rgb.begin(), frame.rgb.end()}}});
  }
  return views;
}

Replan Drawn(const Actor& actor, std::int64_t tick, std::span<const float> features,
             std::span<const float> offsets, std::mt19937_64& random) {
  const std::vector<float> draw = OrThrow(actor.Draw(features, random));
  return {.observation_tick = tick,
          .features = {features.begin(), features.end()},
          .draw = draw,
          .noise = WithOffsets(draw, offsets, actor.noise_width()),
          .version = actor.checksum()};
}

std::int64_t NowNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

struct Robot::State {
  // The episode in progress.
  struct Open {
    std::string id;
    std::shared_ptr<const Actor> actor;
    Exploration exploration;
    std::int64_t length = 0;
    std::int64_t human_ticks = 0;
    std::int64_t dropped = 0;    // since the last tick that was kept
    std::int64_t observed = -1;  // the last tick that was planned from
    std::optional<Replan> replan;
    double next_preview = -INFINITY;  // in seconds, on the clock of the ticks
  };

  State(const std::string& address, RobotOptions given)
      : options(Completed(std::move(given))),
        bundle(OrThrow(Bundle::Read(options.policy))),
        random(options.seed.value_or(std::random_device()())),
        uplink(address, options, bundle.spec) {}

  Open& Episode() {
    if (!open) throw Error(absl::FailedPreconditionError("no episode is open; begin one first"));
    return *open;
  }

  void Send(Tick tick, std::vector<Frame> frames, std::vector<View> views) {
    std::int64_t& dropped = Episode().dropped;
    tick.dropped_before = dropped;
    dropped = uplink.Send(std::move(tick), std::move(frames), std::move(views)) ? 0 : dropped + 1;
  }

  // Sends all but the last `keep` of the ticks that are held back, without their images.
  void Release(std::size_t keep = 0) {
    for (; held.size() > keep; held.pop_front()) {
      Send(std::move(held.front().first), {}, std::move(held.front().second));
    }
  }

  void ReleaseWithImages() {
    if (held.empty()) return;
    std::vector<Observation> recent = history.Get();
    auto observation = recent.end() - std::ssize(held);
    for (auto& [tick, views] : held) tick.observation = std::move(*observation++);
    Release();
  }

  const RobotOptions options;
  const Bundle bundle;
  std::mt19937_64 random;
  RateCheck rate;
  std::optional<Open> open;
  History history{bundle.spec.history};
  // The newest of the ticks in `history`, if they are not sent yet.
  std::deque<std::pair<Tick, std::vector<View>>> held;
  const std::shared_ptr<std::atomic<std::int64_t>> episodes_begun =
      std::make_shared<std::atomic<std::int64_t>>(0);
  std::atomic<std::int64_t> version = 0;
  std::atomic<bool> closed = false;
  bool close_tried = false;
  Uplink uplink;
};

Robot::Robot(const std::string& address, RobotOptions options)
    : state_(std::make_unique<State>(address, std::move(options))) {
  const Seconds timeout = state_->options.connect_timeout;
  if (timeout > Seconds(0)) OrThrow(state_->uplink.AwaitVersion(timeout));
  state_->version = state_->uplink.actor()->version();
}

Robot::Robot(Robot&&) noexcept = default;

Robot::~Robot() {
  if (state_ == nullptr) return;
  try {
    if (!state_->close_tried) Close();
    state_->uplink.Stop();
    if (const std::string unsent = state_->uplink.Unsent(); !unsent.empty()) {
      state_->options.notify(absl::StrCat("closed with ", unsent));
    }
  } catch (const std::exception& error) {
    state_->options.notify(absl::StrCat("closed with data unsent: ", error.what()));
  }
}

const Bundle& Robot::bundle() const { return state_->bundle; }

void Robot::BeginEpisode() {
  if (state_->closed) throw Error(absl::FailedPreconditionError("the robot is closed"));
  OrThrow(state_->uplink.refusal());
  if (state_->open) EndEpisode(Outcome::kAborted);
  state_->close_tried = false;
  state_->open = {.id = RandomEpisodeId(),
                  .actor = state_->uplink.actor(),
                  .exploration = Exploration(state_->uplink.exploration())};
  state_->version = state_->open->actor->version();
  ++*state_->episodes_begun;
  state_->uplink.BeginEpisode(state_->open->id);
}

std::vector<float> Robot::Noise(std::span<const float> features) {
  State::Open& episode = state_->Episode();
  const auto offsets = episode.exploration.Next(state_->bundle.spec, state_->random);
  episode.replan = Drawn(*episode.actor, episode.length, features, offsets, state_->random);
  episode.observed = episode.length;
  return episode.replan->noise;
}

Robot::DrawNoise Robot::BeginReplan() {
  State::Open& episode = state_->Episode();
  episode.observed = episode.length;
  return [actor = episode.actor, tick = episode.length,
          offsets = episode.exploration.Next(state_->bundle.spec, state_->random),
          seed = state_->random()](std::span<const float> features) {
    std::mt19937_64 random(seed);
    return Drawn(*actor, tick, features, offsets, random);
  };
}

void Robot::StartChunk(Replan replan) {
  State::Open& episode = state_->Episode();
  if (replan.version != episode.actor->checksum() || replan.observation_tick < 0 ||
      replan.observation_tick > episode.observed) {
    throw Error(Invalid("the chunk was not planned in this episode"));
  }
  OrThrow(CheckValues("noise", replan.noise, state_->bundle.spec.noise_size()));
  episode.replan = std::move(replan);
}

std::vector<Observation> Robot::RecentObservations() { return state_->history.Get(); }

const std::string& Robot::episode() const { return state_->Episode().id; }

std::shared_ptr<const std::atomic<std::int64_t>> Robot::episodes_begun() const {
  return state_->episodes_begun;
}

void Robot::Step(Observation observation, std::span<const float> action_sent, Control control,
                 const StepDetails& details) {
  State::Open& episode = state_->Episode();
  const PolicySpec& policy = state_->bundle.spec;
  const bool replans = episode.observed == episode.length;
  const bool remembered = policy.history > 0 && !details.unusable;
  observation.history.clear();
  AddStandIns(details.frames, observation);
  if (remembered || (replans && !details.unusable)) OrThrow(CheckObservation(observation, policy));
  Record record = Tick{.episode = episode.id,
                       .index = episode.length,
                       .capture_ns = details.capture_ns.value_or(NowNs()),
                       .control = control,
                       .observation = std::move(observation),
                       .action = {action_sent.begin(), action_sent.end()},
                       .reward = details.reward,
                       .replan = control == Control::kPolicy ? episode.replan : std::nullopt,
                       .unusable = details.unusable};
  OrThrow(CheckRecord(record, policy));
  Tick& tick = std::get<Tick>(record);
  const bool sends_images = replans || control == Control::kHuman;
  const double now = static_cast<double>(tick.capture_ns) * 1e-9;
  std::vector<View> views;
  if (const double hz = state_->options.preview_hz; hz > 0 && now >= episode.next_preview) {
    views = ViewsOf(sends_images ? nullptr : &tick.observation, details);
    // This keeps the average rate although previews can only be taken on ticks, and sends no burst
    // after a pause.
    if (!views.empty())
      episode.next_preview = std::max(episode.next_preview, now - 0.5 / hz) + 1 / hz;
  }
  if (const absl::Status rate = state_->rate.Add(tick, policy); !rate.ok()) {
    state_->uplink.WarnOfRate(std::string(rate.message()));
  }
  // The replan is kept during a hold, since the robot may be waiting for that very chunk.
  if (control != Control::kNeither) episode.replan.reset();
  ++episode.length;
  episode.human_ticks += control == Control::kHuman;
  if (remembered) {
    if (sends_images) state_->ReleaseWithImages();
    state_->history.Add(tick.observation, Copies(details.frames, {}));
  } else {
    state_->Release();
    state_->history.Clear();
  }
  std::vector<Frame> frames;
  if (!sends_images) {
    tick.observation.images.clear();
  } else if (!details.frames.empty()) {
    frames = Copies(details.frames, state_->uplink.SpareFrames());
  }
  if (remembered && !sends_images) {
    state_->held.emplace_back(std::move(tick), std::move(views));
    state_->Release(policy.history);
  } else {
    state_->Send(std::move(tick), std::move(frames), std::move(views));
  }
}

void Robot::EndEpisode(Outcome outcome, EndDetails details) {
  const State::Open& episode = state_->Episode();
  Record record = EpisodeEnd{.episode = episode.id,
                             .length = episode.length,
                             .outcome = outcome,
                             .reward = details.reward,
                             .features = std::move(details.features),
                             .discard = details.discard,
                             .human_ticks = episode.human_ticks};
  OrThrow(CheckRecord(record, state_->bundle.spec));
  state_->Release();
  state_->history.Clear();
  std::get<EpisodeEnd>(record).dropped_before = episode.dropped;
  if (episode.length > 0) state_->uplink.Send(std::move(record));
  state_->open.reset();
}

void Robot::Sync(Seconds timeout) {
  if (!state_->closed) OrThrow(state_->uplink.Sync(timeout));
}

void Robot::Close() {
  state_->close_tried = true;
  if (state_->open) EndEpisode(Outcome::kAborted);
  const RobotStatus before = status();
  try {
    if (before.unacknowledged > 0 || before.spool.adopted_bytes > 0) {
      Sync(state_->options.close_timeout);
    }
  } catch (const Error&) {
    if (status().unacknowledged > 0) throw;  // other robots' spools can wait for the next one
  }
  state_->closed = true;
  state_->uplink.Stop();
}

RobotStatus Robot::status() const {
  RobotStatus status = state_->uplink.status();
  status.version = state_->version;
  return status;
}

}  // namespace nudge
