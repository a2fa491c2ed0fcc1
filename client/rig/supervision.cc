#include "client/rig/supervision.h"

#include <algorithm>

#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {
namespace {

using absl::StrCat;

constexpr std::size_t kRecentEpisodes = 10;

// The pedal that ends an episode also starts the next, but not by being pressed twice in haste.
constexpr double kSecondPressSeconds = 1;

std::string LinkText(const RobotStatus* link) {
  if (link == nullptr) return "no server";
  const std::string lost =
      link->lost_ticks > 0 ? StrCat(", ", link->lost_ticks, " ticks lost") : "";
  if (link->connected) return StrCat(link->session_running ? "learning" : "no session", lost);
  return StrCat("SERVER AWAY, ", link->unacknowledged, " to send", lost);
}

}  // namespace

Supervision::Supervision(double control_hz, SupervisionOptions options)
    : control_hz_(control_hz), options_(options) {
  if (!(options.episode_seconds > 0)) throw Error(Invalid("an episode's time must be above zero"));
  if (!(options.reset_seconds.value_or(0) >= 0)) {
    throw Error(Invalid("a reset's time must be zero or more"));
  }
  if (options.episodes.value_or(1) < 1) throw Error(Invalid("the episodes must be one or more"));
}

Supervision::Step Supervision::Next(const PedalReading& pedal) {
  pedal_ = pedal;
  Step step = {.quit = std::ranges::count(pedal.marks, KeyRole::kQuit) > 0};
  in_episode_ ? InEpisode(pedal, step) : InReset(pedal, step);
  if (step.begin || step.end) {
    in_episode_ = step.begin;
    ticks_ = up_ticks_ = 0;
    aided_ = false;
  }
  step.in_episode = in_episode_;
  step.control =
      in_episode_ || pedal.control == Control::kHuman ? pedal.control : Control::kNeither;
  ++ticks_;
  up_ticks_ += pedal.control == Control::kPolicy;
  aided_ |= pedal.control == Control::kHuman;
  return step;
}

void Supervision::InEpisode(const PedalReading& pedal, Step& step) {
  if (step.quit || ticks_ >= kMaxEpisodeTicks) step.end = Outcome::kAborted;
  if (pedal.control == Control::kPolicy && up_ticks_ >= options_.episode_seconds * control_hz_) {
    step.end = Outcome::kTimeout;
  }
  for (const KeyRole mark : pedal.marks) {
    if (mark == KeyRole::kSuccess) step.end = Outcome::kSuccess;
    if (mark == KeyRole::kFailure) step.end = Outcome::kFailure;
    step.discard |= mark == KeyRole::kDiscard;
  }
  if (step.discard) step.end = Outcome::kAborted;
  if (!step.end) return;
  last_end_ = step.discard ? "discarded" : OutcomeName(*step.end);
  if (!step.discard && ++kept_ == options_.episodes) step.quit = true;
  if (step.end == Outcome::kAborted) return;
  recent_.push_back(step.end == Outcome::kSuccess && !aided_);
  if (recent_.size() > kRecentEpisodes) recent_.pop_front();
}

void Supervision::InReset(const PedalReading& pedal, Step& step) {
  if (pedal.control != Control::kPolicy) up_ticks_ = 0;
  if (step.quit || pedal.control == Control::kNeither) return;
  const bool settled = begun_ == 0 || ticks_ >= kSecondPressSeconds * control_hz_;
  step.begin = std::ranges::any_of(pedal.marks, [&](KeyRole mark) {
    return mark == KeyRole::kNext ||
           (settled && (mark == KeyRole::kSuccess || mark == KeyRole::kFailure));
  });
  step.begin |= begun_ > 0 && options_.reset_seconds && pedal.control == Control::kPolicy &&
                up_ticks_ >= *options_.reset_seconds * control_hz_;
  begun_ += step.begin;
}

std::string Supervision::StatusLine(std::int64_t version, const RobotStatus* link) const {
  std::string who =
      StrCat(pedal_.control == Control::kHuman ? "YOU" : "POLICY", ", episode ", begun_);
  if (!in_episode_) {
    who = StrCat("RESET", last_end_.empty() ? "" : " after ", last_end_,
                 pedal_.control == Control::kHuman ? ", you drive" : ", Enter starts");
  }
  if (pedal_.control == Control::kNeither) who = StrCat("HOLDING: ", pedal_.problem);
  return StrCat(who, " | version ", version, " | unaided ", std::ranges::count(recent_, true), "/",
                recent_.size(), " | ", LinkText(link));
}

}  // namespace nudge
