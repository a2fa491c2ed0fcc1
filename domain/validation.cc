#include "domain/validation.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "domain/status_macros.h"
#include "nlohmann/json.hpp"

namespace nudge {
namespace {

// The rate is judged from the median of this many intervals, so four pauses among them do no harm.
constexpr std::size_t kRateIntervals = 9;
constexpr std::size_t kChecksumLength = 64;

bool IsHex(const std::string& text, std::size_t length) {
  return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

absl::Status CheckLine(const std::string& what, const std::string& text, std::size_t limit) {
  if (text.size() > limit) return Invalid(what, " is over the limit of ", limit, " bytes");
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    return Invalid(what, " holds a control character: '", absl::CEscape(text), "'");
  }
  try {
    (void)nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    return Invalid(what, " is not UTF-8: '", absl::CEscape(text), "'");
  }
  return absl::OkStatus();
}

absl::Status CheckDropped(std::int64_t dropped, std::int64_t made) {
  if (dropped >= 0 && dropped <= made) return absl::OkStatus();
  return Invalid(dropped, " ticks cannot have been dropped out of ", made);
}

absl::Status CheckReplan(const Tick& tick, const Replan& replan, const PolicySpec& policy) {
  if (tick.control != Control::kPolicy) return Invalid("only a policy tick can start a chunk");
  if (replan.observation_tick < 0 || replan.observation_tick > tick.index) {
    return Invalid("a replan cannot use the observation of tick ", replan.observation_tick);
  }
  if (!IsHex(replan.version, kChecksumLength)) {
    return Invalid("a replan must name its version by its checksum");
  }
  NUDGE_RETURN_IF_ERROR(CheckValues("features", replan.features, policy.feature_size));
  NUDGE_RETURN_IF_ERROR(CheckValues("draw", replan.draw, policy.noise_size()));
  return CheckValues("noise", replan.noise, policy.noise_size());
}

absl::Status CheckPreviews(const Tick& tick) {
  if (tick.previews.size() > kMaxPreviews) {
    return Invalid("a tick may have at most ", kMaxPreviews, " previews");
  }
  for (const auto& [camera, jpeg] : tick.previews) {
    NUDGE_RETURN_IF_ERROR(CheckName("a preview's camera", camera));
    if (jpeg.size() > kMaxPreviewBytes || !jpeg.starts_with("\xff\xd8")) {
      return Invalid("the preview of camera '", camera, "' must be a JPEG of at most 12 kB");
    }
    if (std::ranges::count(tick.previews, camera, &Image::camera) > 1 ||
        std::ranges::count(tick.observation.images, camera, &Image::camera) > 0) {
      return Invalid("camera '", camera, "' gives more than one picture");
    }
  }
  return absl::OkStatus();
}

absl::Status Check(const Tick& tick, const PolicySpec& policy) {
  if (tick.index < 0 || tick.index >= kMaxEpisodeTicks) {
    return Invalid("tick ", tick.index, " is outside an episode's limit of ", kMaxEpisodeTicks);
  }
  NUDGE_RETURN_IF_ERROR(CheckDropped(tick.dropped_before, tick.index));
  if (tick.control < Control::kPolicy || tick.control > Control::kNeither) {
    return Invalid("control must be policy, human or neither");
  }
  // Every tick of a takeover is inverted, so it needs its images. Other ticks may go without.
  const bool inverted = tick.control == Control::kHuman && !tick.unusable;
  NUDGE_RETURN_IF_ERROR(inverted || !tick.observation.images.empty()
                            ? CheckObservation(tick.observation, policy)
                            : CheckValues("state", tick.observation.state, policy.state_size()));
  NUDGE_RETURN_IF_ERROR(CheckValues("action", tick.action, policy.action_size()));
  NUDGE_RETURN_IF_ERROR(CheckValues("reward", {&tick.reward, 1}, 1));
  NUDGE_RETURN_IF_ERROR(CheckPreviews(tick));
  return tick.replan ? CheckReplan(tick, *tick.replan, policy) : absl::OkStatus();
}

absl::Status Check(const EpisodeEnd& end, const PolicySpec& policy) {
  if (end.length < 0 || end.length > kMaxEpisodeTicks) {
    return Invalid("an episode cannot be ", end.length, " ticks long");
  }
  NUDGE_RETURN_IF_ERROR(CheckDropped(end.dropped_before, end.length));
  if (end.human_ticks < 0 || end.human_ticks > end.length) {
    return Invalid("an episode of ", end.length, " ticks cannot have ", end.human_ticks,
                   " ticks in takeovers");
  }
  if (end.outcome < Outcome::kSuccess || end.outcome > Outcome::kAborted) {
    return Invalid("an episode must end as success, failure, timeout or aborted");
  }
  if (end.reward) NUDGE_RETURN_IF_ERROR(CheckValues("reward", {&*end.reward, 1}, 1));
  if (end.features.empty()) return absl::OkStatus();
  return CheckValues("features", end.features, policy.feature_size);
}

}  // namespace

absl::Status CheckName(const std::string& what, const std::string& name) {
  if (name.empty()) return Invalid(what, " is empty");
  return CheckLine(what, name, kMaxNameBytes);
}

absl::Status CheckInstruction(const std::string& instruction) {
  return CheckLine("the instruction", instruction, kMaxInstructionBytes);
}

absl::Status CheckValues(const std::string& what, std::span<const float> values, int size) {
  if (std::ssize(values) != size) {
    return Invalid(what, " has ", values.size(), " values but the policy takes ", size);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= kMaxMagnitude)) {
      return Invalid(what, "[", i, "] is ", values[i],
                     "; values must be finite (no NaN or infinity) and within 1e9");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckObservation(const Observation& observation, const PolicySpec& policy) {
  if (std::ssize(observation.history) > policy.history) {
    return Invalid("the observation has ", observation.history.size(),
                   " earlier ones but the policy takes ", policy.history);
  }
  for (const Observation& earlier : observation.history) {
    if (!earlier.history.empty()) return Invalid("an earlier observation has a history of its own");
    NUDGE_RETURN_IF_ERROR(At("an earlier observation", CheckObservation(earlier, policy)));
  }
  for (const Image& image : observation.images) {
    if (std::ranges::count(policy.cameras, image.camera) == 0) {
      return Invalid("the policy has no camera '", absl::CEscape(image.camera.substr(0, 80)),
                     "'; its cameras are [", absl::StrJoin(policy.cameras, ", "), "]");
    }
    if (image.jpeg.size() > kMaxImageBytes || !image.jpeg.starts_with("\xff\xd8")) {
      return Invalid("the image of camera '", image.camera, "' must be a JPEG of at most 2 MiB");
    }
  }
  for (const std::string& camera : policy.cameras) {
    const auto count = std::ranges::count(observation.images, camera, &Image::camera);
    if (count != 1) return Invalid("camera '", camera, "' must give one image, not ", count);
  }
  return CheckValues("state", observation.state, policy.state_size());
}

absl::Status CheckRecord(const Record& record, const PolicySpec& policy) {
  if (!IsHex(EpisodeOf(record), kEpisodeIdLength)) {
    return Invalid("an episode id must be ", kEpisodeIdLength, " lower-case hexadecimal digits");
  }
  return std::visit([&](const auto& part) { return Check(part, policy); }, record);
}

absl::Status CheckTick(const Tick& tick, const PolicySpec& policy) { return Check(tick, policy); }

absl::Status CheckRate(double hz, const PolicySpec& policy) {
  if (hz >= policy.control_hz / kRateTolerance && hz <= policy.control_hz * kRateTolerance) {
    return absl::OkStatus();
  }
  return Invalid(absl::StrFormat("the tick rate is %.4g Hz but policy '%s' runs at %g Hz", hz,
                                 policy.name, policy.control_hz));
}

absl::Status RateCheck::Add(const Tick& tick, const PolicySpec& policy) {
  const bool follows = tick.episode == episode_ && tick.index == last_index_ + 1;
  const double interval = (static_cast<double>(tick.capture_ns) - last_ns_) * 1e-9;
  if (tick.episode != episode_) {
    episode_ = tick.episode;
    seconds_.clear();
  }
  last_index_ = tick.index;
  last_ns_ = tick.capture_ns;
  if (!follows) return absl::OkStatus();
  seconds_.push_back(interval);
  if (seconds_.size() != kRateIntervals) return absl::OkStatus();
  std::ranges::sort(seconds_);
  absl::Status rate = CheckRate(1 / seconds_[kRateIntervals / 2], policy);
  seconds_.clear();
  if (rate.ok()) return rate;
  return Invalid(rate.message(),
                 ", so corrections are resampled or skipped; report one tick per action row, and "
                 "from a simulator give its own time");
}

}  // namespace nudge
