#pragma once

#include <limits>
#include <string>

namespace nudge {

// Whether an action or state belongs to a gripper. LeRobot's robots have "grip" in such names.
bool IsGripper(const std::string& name);

// Couples one joint of a follower to its leader for the length of one takeover:
//
//   goal = leader + offset,   offset = follower − leader at the press
//
// The follower therefore stays still when the pedal is pressed, and then copies the leader's
// motion. The offset does not decay with time, but two things change it:
//
// - Motion past a limit is dropped, so that the joint comes back as soon as the leader does.
// - A gripper must be able to close and open fully, and its leader has no travel to spare. Its
//   offset shrinks by as much as the range that the leader has covered grows, so one full stroke
//   removes it. A leader that rests or trembles changes nothing.
class Clutch {
 public:
  struct Joint {
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
    bool gripper = false;
  };

  Clutch(Joint joint, float follower, float leader);

  // Returns the follower's goal. A joint that started outside its limits may only move towards
  // them.
  float Follow(float leader);

  // Reports the position that the robot really sent for that goal. The robot's clipping may be a
  // speed limit, after which the joint should catch up, so this can shrink the offset but not grow
  // it.
  void Sent(float position);

 private:
  // Adds as much of `change` to the offset as brings it nearer to zero.
  void Shrink(double change);

  Joint joint_;
  double offset_;  // a double, so that leader + offset gives the follower's position back exactly
  float goal_;
  float least_, most_;  // of the leader's positions
};

}  // namespace nudge
