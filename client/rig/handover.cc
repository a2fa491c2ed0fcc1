#include "client/rig/handover.h"

#include <algorithm>
#include <cmath>

#include "domain/status_macros.h"
#include "domain/validation.h"
#include "policy/action_units.h"

namespace nudge {

Handover::Handover(const Bundle& bundle, std::span<const float> pose, double speed)
    : kinds_(bundle.action_kinds),
      low_(bundle.action_low),
      high_(bundle.action_high),
      max_step_(ActionUnits(bundle)) {
  Check(bundle, speed);
  for (float& step : max_step_) step = std::abs(step) * speed / bundle.spec.control_hz;
  last_ = Checked("the arm's pose", pose);
}

void Handover::Check(const Bundle& bundle, double speed) {
  if (bundle.action_kinds.empty()) {
    throw Error(Invalid("policy '", bundle.spec.name,
                        "' does not say what holding still means; give its policy.json "
                        "'action_kinds', with position or delta for each action"));
  }
  if (!(speed > 0 && std::isfinite(speed))) {
    throw Error(Invalid("the handover's speed must be above zero, not ", speed));
  }
}

Handover::Command Handover::Hold() {
  source_ = Control::kNeither;
  first_row_.clear();
  return {Still()};
}

Handover::Command Handover::Follow(std::span<const float> leader) {
  std::vector<float> action = Checked("the leader's action", leader);
  first_row_.clear();
  leader_offset_.clear();
  return Blend(Control::kHuman, std::move(action));
}

Handover::Command Handover::Drive(std::optional<std::span<const float>> row) {
  if (needs_row() && !row) return source_ == Control::kPolicy ? Command{Still()} : Hold();
  if (needs_row()) first_row_ = Checked("the policy's action", *row);
  Command command = Blend(Control::kPolicy, first_row_);
  if (command.control == Control::kPolicy) first_row_.clear();
  for (std::size_t i = 0; i < kinds_.size() && !needs_row(); ++i) {
    if (kinds_[i] == ActionKind::kDelta) command.action[i] = 0;  // the row runs once, on arrival
  }
  return command;
}

void Handover::Sent(std::span<const float> action) { last_ = Checked("the action sent", action); }

std::vector<float> Handover::LeaderGoal(std::span<const float> leader) {
  if (leader_offset_.empty()) leader_offset_ = Gap(Checked("the leader's action", leader), last_);
  std::vector<float> goal = Still();
  Fade(leader_offset_, goal);
  return goal;
}

Handover::Command Handover::Blend(Control source, std::vector<float> action) {
  // Before the offset, so that an arm which starts outside the limits does not jump into them.
  Clip(action);
  if (source != source_) offset_ = Gap(last_, action);
  source_ = source;
  const bool blended = Fade(offset_, action);
  for (std::size_t i = 0; i < low_.size(); ++i) {
    action[i] = std::clamp(action[i], std::min(low_[i], last_[i]), std::max(high_[i], last_[i]));
  }
  return {std::move(action), blended ? Control::kNeither : source};
}

std::vector<float> Handover::Checked(const char* what, std::span<const float> action) const {
  OrThrow(CheckValues(what, action, static_cast<int>(kinds_.size())));
  return {action.begin(), action.end()};
}

std::vector<float> Handover::Still() const { return Gap(last_, std::vector<float>(kinds_.size())); }

// from − to for positions, and zero for deltas.
std::vector<float> Handover::Gap(std::span<const float> from, std::span<const float> to) const {
  std::vector<float> gap(kinds_.size());
  for (std::size_t i = 0; i < gap.size(); ++i) {
    if (kinds_[i] == ActionKind::kPosition) gap[i] = from[i] - to[i];
  }
  return gap;
}

bool Handover::Fade(std::vector<float>& offset, std::vector<float>& action) const {
  for (std::size_t i = 0; i < offset.size(); ++i) {
    offset[i] -= std::clamp(offset[i], -max_step_[i], max_step_[i]);
    action[i] += offset[i];
  }
  return std::ranges::any_of(offset, [](float left) { return left != 0; });
}

void Handover::Clip(std::vector<float>& action) const {
  for (std::size_t i = 0; i < low_.size(); ++i)
    action[i] = std::clamp(action[i], low_[i], high_[i]);
}

}  // namespace nudge
