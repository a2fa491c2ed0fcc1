#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/error.h"
#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

// Passes an arm between the policy and a person with no jump. It has no clock and never blocks.
//
// When the source changes, a position is sent as
//
//   source + offset,   offset = last sent − source at the change, less max_step on every tick
//
// so a handover adds at most max_step to the source's own move. A person's moves count from the
// first tick; the policy's first row waits until the arm has reached it. Ticks with an offset are
// kNeither. Deltas need no blend. On each tick call one of Hold, Follow and Drive, and then Sent.
class Handover {
 public:
  struct Command {
    std::vector<float> action;
    Control control = Control::kNeither;  // what to report it as
  };

  // In ActionUnits a second, so half of a joint's travel takes a second or more.
  static constexpr double kDefaultSpeed = 1;

  // `pose` is where the arm stands, as an action. Throws Error if the bundle has no action_kinds;
  // every call throws it for another size or a value that is not finite.
  Handover(const Bundle& bundle, std::span<const float> pose, double speed = kDefaultSpeed);

  // Throws as the constructor would, before there is an arm to ask for its pose.
  static void Check(const Bundle& bundle, double speed);

  // Stands still, and forgets any row of the policy.
  Command Hold();

  // A person has control.
  Command Follow(std::span<const float> leader);

  // The policy has control. Give its next row, or none if that is not ready or not needed.
  Command Drive(std::optional<std::span<const float>> row);
  bool needs_row() const { return first_row_.empty(); }

  // What the robot says that it really sent.
  void Sent(std::span<const float> action);

  // Where a motorised leader should be while nobody holds it: at the follower, which it approaches
  // by max_step a tick from `leader`, where it was when the person let go.
  std::vector<float> LeaderGoal(std::span<const float> leader);

  const std::vector<float>& max_step() const { return max_step_; }

 private:
  std::vector<float> Checked(const char* what, std::span<const float> action) const;
  std::vector<float> Still() const;
  std::vector<float> Gap(std::span<const float> from, std::span<const float> to) const;
  // Shrinks the offset and adds it. Returns whether any is left.
  bool Fade(std::vector<float>& offset, std::vector<float>& action) const;
  Command Blend(Control source, std::vector<float> action);
  void Clip(std::vector<float>& action) const;

  std::vector<ActionKind> kinds_;
  std::vector<float> low_, high_;
  std::vector<float> max_step_;
  std::vector<float> last_;
  Control source_ = Control::kNeither;
  std::vector<float> offset_;
  std::vector<float> first_row_;      // while the arm is on its way there
  std::vector<float> leader_offset_;  // empty while a person holds it
};

}  // namespace nudge
