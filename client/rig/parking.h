#pragma once

#include <cstdint>
#include <string>

#include "client/rig/handover.h"
#include "client/rig/pedal.h"

namespace nudge {

struct ParkingOptions {
  // What ended the program, if it was a fault. The arm then waits for the operator before it moves.
  std::string fault;

  // Whether the robot can be disconnected with its motors on. If not, an arm that cannot be parked
  // is held until the operator lets it go.
  bool can_stay_on = true;

  // Whether a takeover is under way. The exit ends it, and only a new press takes over again.
  bool taken = false;
};

// The way from the end of a session to the moment when the motors may go off. It counts ticks and
// has no clock.
//
//   waiting ──next, quit or a signal──▶ gliding ──▶ parked
//   gliding ──the arm does not arrive──▶ stranded
//   stranded ──next──▶ released
//   stranded ──quit or a signal──▶ left on
//
// No key or signal cuts a glide short. The pedal takes over in every phase.
class Parking {
 public:
  enum class Move { kHold, kFollow, kGlide };

  Parking(double control_hz, ParkingOptions options);

  // Call it once a tick, carry the move out, and then call Report.
  Move Next(const PedalReading& pedal);
  void Report(Handover::Progress progress, const std::string& problem);

  // A signal has come, or the keys cannot be read, so there may be nobody to ask.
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
