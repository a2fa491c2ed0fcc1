#include "client/rig/supervision.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {
namespace {

using absl::StrCat;

constexpr std::size_t kRecentEpisodes = 10;

// The success and failure pedals also start the next episode, but only this long after the last one
// ended, so that an accidental double press does not start the robot.
constexpr double kSecondPressSeconds = 1;

// How long a notice stays on the status line.
constexpr double kNoticeSeconds = 4;

// A shorter wait for a chunk is normal, and showing it would make the status line flicker.
constexpr double kNoticeableWaitSeconds = 0.5;

constexpr const char* kEarlier = "earlier: ";

std::string LinkText(const RobotStatus* link) {
  if (link == nullptr) return "no server";
  std::string text = link->session_running ? "learning" : "no session";
  if (!link->connected) text = StrCat("SERVER AWAY, ", link->unacknowledged, " to send");
  if (link->lost_ticks > 0) absl::StrAppend(&text, ", ", link->lost_ticks, " ticks lost");
  if (!link->problem.empty()) absl::StrAppend(&text, " | ", link->problem);
  return text;
}

}  // namespace

Supervision::Supervision(double control_hz, SupervisionOptions options)
    : control_hz_(control_hz), options_(options) {
  if (!(options.episode_seconds > 0)) {
    throw Error(Invalid("an episode's time limit must be above zero"));
  }
  if (!(options.reset_seconds.value_or(0) >= 0)) {
    throw Error(Invalid("a reset's time must be zero or more"));
  }
  if (options.episodes.value_or(1) < 1) {
    throw Error(Invalid("the number of episodes must be one or more"));
  }
}

Supervision::Step Supervision::Next(const PedalReading& pedal) {
  const bool pressed = pedal.control == Control::kHuman && pedal_.control != Control::kHuman;
  pedal_ = pedal;
  activity_ = {.control = pedal.control};
  std::erase_if(notices_, [](Notice& notice) { return --notice.ticks <= 0; });
  if (!pedal.notice.empty()) Say(pedal.notice);

  Marks marks = std::exchange(postponed_, {});
  marks.insert(marks.end(), pedal.marks.begin(), pedal.marks.end());
  // A takeover that began before the mark belongs to the episode, so the mark waits for one tick.
  if (in_episode_ && pressed && !pedal.marked_first && ticks_ < kMaxEpisodeTicks) {
    marks.swap(postponed_);
  }
  Step step = {.quit = std::ranges::count(marks, KeyRole::kQuit) > 0};
  std::erase(marks, KeyRole::kQuit);
  in_episode_ ? InEpisode(marks, step) : InReset(marks, step);
  if (step.begin || step.end) Enter(step.begin);
  step.in_episode = in_episode_;
  step.control =
      in_episode_ || pedal.control == Control::kHuman ? pedal.control : Control::kNeither;
  ++ticks_;
  up_ticks_ += pedal.control == Control::kPolicy;
  human_ticks_ += pedal.control == Control::kHuman;
  return step;
}

void Supervision::Report(Activity activity) {
  const bool idle =
      in_episode_ && pedal_.control == Control::kPolicy && activity.control != Control::kPolicy;
  up_ticks_ -= idle;
  waited_ticks_ = idle && !activity.blending ? waited_ticks_ + 1 : 0;
  // A fault that has passed stays on the status line for a while, so that it can be read.
  if (activity.problem.empty() && !last_problem_.empty()) {
    std::erase_if(notices_, [](const Notice& notice) { return notice.text.starts_with(kEarlier); });
    Say(StrCat(kEarlier, last_problem_));
  }
  last_problem_ = activity.problem;
  activity_ = std::move(activity);
}

void Supervision::Quit() { postponed_.push_back(KeyRole::kQuit); }

void Supervision::CancelBegin(const std::string& why) {
  Enter(false);
  last_end_.clear();
  Say(StrCat("no episode was started: ", why));
}

void Supervision::Say(const std::string& text) {
  constexpr std::size_t kMostNotices = 3;
  std::erase_if(notices_, [&](const Notice& notice) { return notice.text == text; });
  notices_.push_back({text, std::llround(std::ceil(kNoticeSeconds * control_hz_))});
  if (notices_.size() > kMostNotices) notices_.pop_front();
}

void Supervision::Enter(bool episode) {
  in_episode_ = episode;
  ticks_ = up_ticks_ = human_ticks_ = 0;
}

void Supervision::Ignore(KeyRole mark, const char* why) {
  Say(StrCat("ignored ", RoleName(mark), ": ", why));
}

void Supervision::InEpisode(const Marks& marks, Step& step) {
  if (step.quit || ticks_ >= kMaxEpisodeTicks) step.end = Outcome::kAborted;
  if (pedal_.control == Control::kPolicy && up_ticks_ >= options_.episode_seconds * control_hz_) {
    step.end = Outcome::kTimeout;
  }
  // A discard overrules a label, and otherwise the last label counts.
  std::optional<KeyRole> verdict;
  for (const KeyRole mark : marks) {
    if (mark != KeyRole::kNext && verdict != KeyRole::kDiscard) verdict = mark;
  }
  for (const KeyRole mark : marks) {
    if (mark == verdict) continue;
    Ignore(mark, verdict ? "another key ended the episode at the same time"
                         : "end this episode first, with success, failure or discard");
  }
  if (verdict == KeyRole::kSuccess) step.end = Outcome::kSuccess;
  if (verdict == KeyRole::kFailure) step.end = Outcome::kFailure;
  step.discard = verdict == KeyRole::kDiscard;
  if (step.discard) step.end = Outcome::kAborted;
  if (!step.end) return;
  label_expected_ = step.end == Outcome::kTimeout;
  last_end_ = step.discard ? "discarded" : OutcomeName(*step.end);
  if (!step.discard && ++kept_ == options_.episodes) step.quit = true;
  if (step.end == Outcome::kAborted) return;
  recent_.push_back(IsUnaidedSuccess(*step.end, human_ticks_));
  if (recent_.size() > kRecentEpisodes) recent_.pop_front();
}

void Supervision::InReset(const Marks& marks, Step& step) {
  if (pedal_.control != Control::kPolicy) up_ticks_ = 0;
  const bool settled = !begun_ || ticks_ >= kSecondPressSeconds * control_hz_;
  for (const KeyRole mark : marks) {
    if (mark == KeyRole::kDiscard) {
      Ignore(mark, "no episode is running; use `nudge episode discard` for one that has ended");
    } else if (step.quit) {
      Ignore(mark, "the session is ending");
    } else if (pedal_.control == Control::kNeither) {
      Ignore(mark, "no episode starts without the pedal");
    } else if (mark != KeyRole::kNext && std::exchange(label_expected_, false)) {
      Ignore(mark, "the episode had timed out; `nudge episode relabel` changes its outcome");
      ticks_ = 0;
    } else if (mark != KeyRole::kNext && !settled) {
      Ignore(mark, "the episode has ended; `nudge episode relabel` changes its outcome");
    } else if (std::exchange(step.begin, true) && mark != KeyRole::kNext) {
      Ignore(mark, "another key started an episode at the same time");
    }
  }
  step.begin |= begun_ && !step.quit && options_.reset_seconds &&
                pedal_.control == Control::kPolicy &&
                up_ticks_ >= *options_.reset_seconds * control_hz_;
  begun_ |= step.begin;
}

std::string Supervision::Headline(const RobotStatus* link) const {
  const bool human = pedal_.control == Control::kHuman;
  const std::string& problem = activity_.problem;
  const std::string episode =
      link != nullptr && link->episode_number > 0 ? StrCat(", episode ", link->episode_number) : "";
  if (pedal_.control == Control::kNeither) return StrCat("HOLDING: ", pedal_.problem);
  if (!problem.empty() && activity_.control != Control::kHuman) return StrCat("HOLDING: ", problem);
  if (!in_episode_) {
    return StrCat("RESET", last_end_.empty() ? "" : " after ", last_end_,
                  human ? ", you drive" : ", Enter starts", problem.empty() ? "" : ": ", problem);
  }
  if (human) return StrCat("YOU", episode, problem.empty() ? "" : ", not taught: ", problem);
  if (activity_.blending) return StrCat("BLENDING to the policy", episode);
  if (waited_ticks_ > kNoticeableWaitSeconds * control_hz_) {
    return "HOLDING: waiting for the policy's next chunk";
  }
  return StrCat("POLICY", episode);
}

std::string Supervision::StatusLine(std::int64_t version, const RobotStatus* link,
                                    const std::string& headline) const {
  std::string line =
      StrCat(headline.empty() ? Headline(link) : headline, " | version ", version, " | unaided ",
             std::ranges::count(recent_, true), "/", recent_.size(), " | ", LinkText(link));
  for (const Notice& notice : notices_) absl::StrAppend(&line, " | ", notice.text);
  return line;
}

}  // namespace nudge
