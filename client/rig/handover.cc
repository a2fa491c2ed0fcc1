#include "client/rig/handover.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "domain/status_macros.h"
#include "domain/validation.h"
#include "policy/action_units.h"

namespace nudge {
namespace {

// No joint blends more slowly than this fraction of the median joint's speed. The lower median is
// used, so that a joint in metres does not get its speed from a gripper in percent.
constexpr float kLeastUnit = 0.25f;

// A robot may round or clip what it is sent. It counts as parked within the larger of these.
constexpr float kParkedUnits = 0.2f;
constexpr float kParkedShareOfTheWay = 0.05f;

std::vector<float> BlendUnits(const Bundle& bundle) {
  std::vector<float> units = ActionUnits(bundle), moving;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (bundle.action_kinds[i] == ActionKind::kPosition && !NeverMoved(bundle, i)) {
      moving.push_back(units[i]);
    }
  }
  if (moving.empty()) return units;
  std::ranges::sort(moving);
  for (float& unit : units) unit = std::max(unit, kLeastUnit * moving[(moving.size() - 1) / 2]);
  return units;
}

}  // namespace

Handover::Handover(const Bundle& bundle, std::span<const float> pose, double speed)
    : kinds_(bundle.action_kinds),
      joints_(kinds_.size()),
      ticks_per_unit_(bundle.spec.control_hz / speed) {
  Check(bundle, speed);
  max_step_ = BlendUnits(bundle);
  for (float& step : max_step_) step = static_cast<float>(step / ticks_per_unit_);
  for (std::size_t i = 0; i < bundle.action_low.size(); ++i) {
    joints_[i] = {.low = bundle.action_low[i], .high = bundle.action_high[i]};
  }
  for (std::size_t i = 0; i < bundle.spec.action_names.size(); ++i) {
    joints_[i].gripper = IsGripper(bundle.spec.action_names[i]);
  }
  last_ = Checked("the arm's pose", pose);
  start_ = Still();
}

void Handover::Check(const Bundle& bundle, double speed) {
  if (bundle.action_kinds.empty()) {
    throw Error(Invalid("policy '", bundle.spec.name,
                        "' does not say whether its actions are positions or deltas; give "
                        "--action_kinds, or 'action_kinds' in a new bundle, with position or delta "
                        "for each action"));
  }
  if (!(speed > 0 && std::isfinite(speed))) {
    throw Error(Invalid("the handover's speed must be above zero, not ", speed));
  }
}

Handover::Command Handover::Hold() {
  source_ = Source::kNone;
  first_row_.clear();
  return {Still()};
}

Handover::Command Handover::Follow(std::span<const float> leader) {
  std::vector<float> action = Checked("the leader's action", leader);
  first_row_.clear();
  ForgetLeader();
  if (std::exchange(source_, Source::kPerson) != Source::kPerson) {
    clutches_.clear();
    for (std::size_t i = 0; i < action.size(); ++i) {
      clutches_.emplace_back(joints_[i], last_[i], action[i]);
    }
  }
  for (std::size_t i = 0; i < action.size(); ++i) {
    action[i] = kinds_[i] == ActionKind::kPosition
                    ? clutches_[i].Follow(action[i])
                    : std::clamp(action[i], joints_[i].low, joints_[i].high);
  }
  return {std::move(action), Control::kHuman};
}

Handover::Command Handover::Drive(std::optional<std::span<const float>> row) {
  if (needs_row() && !row) return source_ == Source::kPolicy ? Command{Still()} : Hold();
  if (needs_row()) first_row_ = Checked("the policy's action", *row);
  std::vector<float> action = first_row_;
  // Clip before the blend's offset is added, so that an arm outside the limits does not jump into
  // them.
  Clip(action);
  if (std::exchange(source_, Source::kPolicy) != Source::kPolicy) {
    glide_ = Plan(last_, action, kMaxBlendSeconds);
  }
  glide_.Advance(action);
  if (glide_.left == 0) {
    first_row_.clear();
    return {std::move(action), Control::kPolicy};
  }
  for (std::size_t i = 0; i < kinds_.size(); ++i) {
    if (kinds_[i] == ActionKind::kDelta) action[i] = 0;  // the row runs once, on arrival
  }
  return {std::move(action)};
}

Handover::Command Handover::Park() {
  first_row_.clear();
  if (std::exchange(source_, Source::kParking) != Source::kParking) {
    glide_ = Plan(last_, start_, kMaxParkSeconds);
  }
  std::vector<float> action = start_;
  glide_.Advance(action);
  return {std::move(action)};
}

Handover::Progress Handover::parking() const {
  const bool gliding = source_ == Source::kParking;
  if (gliding && glide_.left > 0) return Progress::kUnderWay;
  const std::vector<float> miss = Gap(last_, start_);
  for (std::size_t i = 0; i < miss.size(); ++i) {
    const double near =
        std::max<double>(kParkedUnits * max_step_[i] * ticks_per_unit_,
                         gliding ? kParkedShareOfTheWay * std::abs(glide_.gap[i]) : 0);
    if (std::abs(miss[i]) > near) return Progress::kStuck;
  }
  return sent_deltas_ ? Progress::kDisplaced : Progress::kArrived;
}

void Handover::Sent(std::span<const float> action) {
  last_ = Checked("the action sent", action);
  for (std::size_t i = 0; i < last_.size(); ++i) {
    if (kinds_[i] == ActionKind::kDelta) {
      sent_deltas_ |= last_[i] != 0;
    } else if (source_ == Source::kPerson) {
      clutches_[i].Sent(last_[i]);
    }
  }
}

std::vector<float> Handover::LeaderGoal(std::span<const float> leader) {
  if (!leader_glide_) {
    leader_glide_ = Plan(Checked("the leader's action", leader), last_, kMaxBlendSeconds);
  }
  std::vector<float> goal = Still();
  leader_glide_->Advance(goal);
  return goal;
}

Handover::Glide Handover::Plan(std::span<const float> from, std::span<const float> to,
                               double max_seconds) const {
  Glide glide = {Gap(from, to)};
  double ticks = 0;
  for (std::size_t i = 0; i < glide.gap.size(); ++i) {
    if (glide.gap[i] != 0) ticks = std::max<double>(ticks, std::abs(glide.gap[i]) / max_step_[i]);
  }
  ticks = std::min({ticks, max_seconds * kDefaultSpeed * ticks_per_unit_, 1.0 * kMaxEpisodeTicks});
  glide.ticks = glide.left = static_cast<int>(std::ceil(ticks));
  return glide;
}

void Handover::Glide::Advance(std::vector<float>& action) {
  if (left == 0) return;
  --left;
  for (std::size_t i = 0; i < gap.size(); ++i) {
    action[i] += static_cast<float>(static_cast<double>(gap[i]) * left / ticks);
  }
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

void Handover::Clip(std::vector<float>& action) const {
  for (std::size_t i = 0; i < action.size(); ++i) {
    action[i] = std::clamp(action[i], joints_[i].low, joints_[i].high);
  }
}

}  // namespace nudge
