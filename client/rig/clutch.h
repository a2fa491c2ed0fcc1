#pragma once

#include <limits>
#include <string>

namespace nudge {

// Whether an action or a state is a gripper's, which LeRobot's robots say in its name.
bool IsGripper(const std::string& name);

// Couples one joint of a follower to its leader for the length of one takeover:
//
//   goal = leader + offset,   offset = follower − leader at the press
//
// So the follower does not move at the press, and then makes the leader's moves. Time never changes
// the offset, but two things do:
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

  // The follower's goal. A joint that began outside its limits may only come nearer to them.
  float Follow(float leader);

  // What the robot made of that goal. Its clipping may be a speed limit, after which the joint
  // should catch up, so it only ever shrinks the offset.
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
