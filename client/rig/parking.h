#pragma once

#include <cstdint>
#include <string>

#include "client/rig/handover.h"
#include "client/rig/pedal.h"

namespace nudge {

struct ParkingOptions {
  // The fault that ended the program, if any. After a fault the arm waits for the operator before
  // it moves.
  std::string fault;

  // Whether the robot can be disconnected with its motors on. If not, an arm that cannot be parked
  // is held until the operator lets it go.
  bool can_stay_on = true;

  // Whether a takeover is under way. Quitting ends it, and only a new press takes over again.
  bool taken = false;
};

// The state machine that returns the arm to its starting pose at the end of a session, and decides
// when its motors may be switched off. It counts ticks and has no clock.
//
//   waiting ──next, quit or a signal──▶ gliding ──▶ parked
//   gliding ──the arm does not arrive──▶ stranded
//   stranded ──next──▶ released
//   stranded ──quit or a signal──▶ left on
//
// A robot that cannot stay on is released only by next, since it would fall unless someone holds
// it. No key or signal interrupts a glide. The pedal takes over in every phase.
class Parking {
 public:
  enum class Move { kHold, kFollow, kGlide };

  Parking(double control_hz, ParkingOptions options);

  // Call it once a tick, carry the move out, and then call Report.
  Move Next(const PedalReading& pedal);
  void Report(Handover::Progress progress, const std::string& problem);

  // Call this on a signal, or if the keys cannot be read. The operator may then be absent.
  void Interrupt();

  bool done() const { return phase_ >= Phase::kParked; }
  bool motors_may_go_off() const { return phase_ == Phase::kParked || phase_ == Phase::kReleased; }

  // For the start of the status line.
  std::string Headline() const;

 private:
  enum class Phase { kWaiting, kGliding, kStranded, kParked, kReleased, kLeftOn };

  void Enter(Phase phase);
  void Strand(std::string why, bool ask);

  double control_hz_;
  ParkingOptions options_;
  Phase phase_;
  Move move_ = Move::kHold;
  bool interrupted_ = false;  // since the last tick
  bool unattended_ = false;
  bool urged_ = false;      // a key was pressed that this phase has no use for
  std::int64_t ticks_ = 0;  // of this phase
  std::int64_t arrived_ticks_ = 0;
  std::int64_t stuck_ticks_ = 0;
  std::string problem_;
};

}  // namespace nudge
