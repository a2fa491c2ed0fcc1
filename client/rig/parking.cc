#include "client/rig/parking.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace nudge {
namespace {

using absl::StrCat;

// An arm lags behind its commands, so it gets this long to arrive after the last one.
constexpr double kSettleSeconds = 0.5;

constexpr double kStuckSeconds = 3;

// A key is ignored for this long, since the operator cannot have read the status line's question
// yet.
constexpr double kReadingSeconds = 1;

}  // namespace

Parking::Parking(double control_hz, ParkingOptions options)
    : control_hz_(control_hz),
      options_(std::move(options)),
      phase_(options_.fault.empty() ? Phase::kGliding : Phase::kWaiting) {}

void Parking::Interrupt() { interrupted_ = unattended_ = true; }

Parking::Move Parking::Next(const PedalReading& pedal) {
  const auto marked = [&](KeyRole role) { return std::ranges::count(pedal.marks, role) > 0; };
  const bool quit = std::exchange(interrupted_, false) || marked(KeyRole::kQuit);
  const bool next = marked(KeyRole::kNext);
  const bool down = pedal.control == Control::kHuman;
  options_.taken = down && (options_.taken || quit);
  urged_ |= !pedal.marks.empty() || (quit && ticks_ > 0);
  ++ticks_;
  if (phase_ == Phase::kWaiting && (quit || next)) {
    Enter(Phase::kGliding);
  } else if (phase_ == Phase::kStranded && ticks_ > kReadingSeconds * control_hz_) {
    if (next) Enter(Phase::kReleased);
    if (quit && options_.can_stay_on) Enter(Phase::kLeftOn);
  }
  move_ = phase_ == Phase::kGliding ? Move::kGlide : Move::kHold;
  if (down && !options_.taken && !done()) move_ = Move::kFollow;
  return move_;
}

void Parking::Report(Handover::Progress progress, const std::string& problem) {
  using enum Handover::Progress;
  if (move_ != Move::kGlide) {
    arrived_ticks_ = stuck_ticks_ = 0;
    return;
  }
  problem_ = problem;
  stuck_ticks_ += progress == kStuck;
  arrived_ticks_ = progress == kArrived || progress == kDisplaced ? arrived_ticks_ + 1 : 0;
  if (stuck_ticks_ > kStuckSeconds * control_hz_) {
    Strand(problem.empty() ? "the arm does not reach its starting pose" : problem, !unattended_);
  } else if (arrived_ticks_ > kSettleSeconds * control_hz_) {
    progress == kArrived ? Enter(Phase::kParked) : Strand("delta actions cannot be undone", false);
  }
}

void Parking::Enter(Phase phase) {
  phase_ = phase;
  ticks_ = 0;
  urged_ = false;
}

void Parking::Strand(std::string why, bool ask) {
  problem_ = std::move(why);
  Enter(ask || !options_.can_stay_on ? Phase::kStranded : Phase::kLeftOn);
}

std::string Parking::Headline() const {
  const char* who = move_ == Move::kFollow ? "YOU" : "HOLDING";
  const char* keys = urged_ ? "; that key does nothing now" : "";
  switch (phase_) {
    case Phase::kWaiting:
      return StrCat(who, ": ", options_.fault, "; Enter or q parks the arm and quits", keys);
    case Phase::kGliding:
      if (move_ == Move::kFollow) return "YOU, and the arm parks when you hand back";
      return StrCat("PARKING", problem_.empty() ? "" : ": ", problem_,
                    urged_ ? "; only the pedal stops it" : "");
    case Phase::kStranded:
      return StrCat(who, ": cannot park, since ", problem_,
                    "; support the arm, and Enter switches its motors off",
                    options_.can_stay_on ? ", or q quits with them on" : "", keys);
    case Phase::kParked:
      return "PARKED";
    case Phase::kReleased:
      return "NOT PARKED, and the motors go off";
    case Phase::kLeftOn:
      break;
  }
  return StrCat("NOT PARKED, since ", problem_, "; the motors stay on");
}

}  // namespace nudge
