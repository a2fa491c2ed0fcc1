#include "client/rig/clutch.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"

namespace nudge {

bool IsGripper(const std::string& name) {
  return absl::AsciiStrToLower(name).find("grip") != std::string::npos;
}

Clutch::Clutch(Joint joint, float follower, float leader)
    : joint_(joint),
      offset_(static_cast<double>(follower) - leader),
      goal_(follower),
      least_(leader),
      most_(leader) {}

float Clutch::Follow(float leader) {
  const float explored = std::max({least_ - leader, leader - most_, 0.f});
  least_ = std::min(least_, leader);
  most_ = std::max(most_, leader);
  if (joint_.gripper) Shrink(-std::copysign(explored, offset_));
  const auto wanted = static_cast<float>(leader + offset_);
  goal_ = std::clamp(wanted, std::min(joint_.low, goal_), std::max(joint_.high, goal_));
  if (joint_.gripper) {
    Shrink(goal_ - wanted);
  } else {
    offset_ += goal_ - wanted;
  }
  return goal_;
}

void Clutch::Sent(float position) { Shrink(position - goal_); }

void Clutch::Shrink(double change) {
  offset_ = std::clamp(offset_ + change, std::min(offset_, 0.0), std::max(offset_, 0.0));
}

}  // namespace nudge
