#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/error.h"
#include "client/rig/clutch.h"
#include "domain/tick.h"
#include "policy/bundle.h"

namespace nudge {

// Passes control of an arm between the policy and the operator without a jump. It has no clock and
// never blocks.
//
// The operator moves the arm through a Clutch, so every tick of a takeover is kHuman, wherever the
// leader arm is. When the policy gets control, the arm first blends to its first action along a
// straight line, by at most max_step a tick, and those ticks are kNeither. Delta actions need no
// clutch and no blend.
//
// On each tick call one of Hold, Follow, Drive and Park, and then Sent. If the robot did not take
// the command, call Hold in place of Sent, so that the next one starts from where the arm is.
class Handover {
 public:
  struct Command {
    std::vector<float> action;
    Control control = Control::kNeither;  // what to report it as
  };

  // In ActionUnits per second, so moving through half of a joint's range takes a second or more.
  static constexpr double kDefaultSpeed = 1;

  // A joint that hardly moved in training has a tiny unit, so a move that would take longer than
  // this at the default speed exceeds max_step instead.
  static constexpr double kMaxBlendSeconds = 3;
  static constexpr double kMaxParkSeconds = 10;

  // `pose` is the arm's current position, written as an action. Throws Error if the bundle has no
  // action_kinds. Every call throws Error for an action of the wrong size or one that is not
  // finite.
  Handover(const Bundle& bundle, std::span<const float> pose, double speed = kDefaultSpeed);

  // Throws as the constructor would, before there is an arm to ask for its pose.
  static void Check(const Bundle& bundle, double speed);

  // Stands still, and forgets any row of the policy and the leader's offset.
  Command Hold();

  // The operator has control.
  Command Follow(std::span<const float> leader);

  // The policy has control. Give its next row, or none if that is not ready or not needed.
  Command Drive(std::optional<std::span<const float>> row);
  bool needs_row() const { return first_row_.empty(); }

  // Glides back to the pose that the constructor was given.
  Command Park();

  enum class Progress {
    kUnderWay,
    kStuck,     // the robot does not take the commands, or clips them short of the pose
    kArrived,   // at the starting pose
    kDisplaced  // the positions are there, but deltas have moved the robot and cannot be undone
  };
  Progress parking() const;

  // Reports the action that the robot really sent, after its own clipping.
  void Sent(std::span<const float> action);

  // The goal for a motorised leader while nobody holds it. It blends from `leader`, its position
  // when the operator let go, to the follower's position, and then tracks the follower.
  std::vector<float> LeaderGoal(std::span<const float> leader);

  // Call this if the leader was not sent a goal, so that the next blend starts from where it is.
  void ForgetLeader() { leader_glide_.reset(); }

 private:
  enum class Source { kNone, kPerson, kPolicy, kParking };

  // An offset that shrinks to zero in equal steps.
  struct Glide {
    // Takes a step, and adds what is left to the action.
    void Advance(std::vector<float>& action);

    std::vector<float> gap;
    int ticks = 0;
    int left = 0;
  };

  std::vector<float> Checked(const char* what, std::span<const float> action) const;
  std::vector<float> Still() const;
  std::vector<float> Gap(std::span<const float> from, std::span<const float> to) const;
  Glide Plan(std::span<const float> from, std::span<const float> to, double max_seconds) const;
  void Clip(std::vector<float>& action) const;

  std::vector<ActionKind> kinds_;
  std::vector<Clutch::Joint> joints_;
  double ticks_per_unit_;
  std::vector<float> max_step_;
  std::vector<float> start_;
  std::vector<float> last_;
  bool sent_deltas_ = false;
  Source source_ = Source::kNone;
  std::vector<Clutch> clutches_;       // for each joint, during a takeover
  Glide glide_;                        // to the policy's first row, or to the starting pose
  std::vector<float> first_row_;       // while the arm is on its way there
  std::optional<Glide> leader_glide_;  // none while a person holds it
};

}  // namespace nudge
