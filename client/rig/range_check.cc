#include "client/rig/range_check.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/rig/clutch.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "policy/action_units.h"

namespace nudge {
namespace {

// A value is refused if it is outside its range by kMargin times the range's width, or times the
// median width if that is larger. A joint whose range is under kHardlyMoved of the median width may
// be outside it by the whole median width.
constexpr float kMargin = 0.2f;
constexpr float kHardlyMoved = 0.1f;

// The half-width of an estimated range, in ActionUnits.
constexpr float kEstimatedUnits = 5;

constexpr float kLargestRadians = 6.3f;
constexpr float kNormalised = 100;

struct Span {
  float low, high;
  bool estimated = false;

  float width() const { return high - low; }
  float reach() const { return std::max(std::abs(low), std::abs(high)); }
};

struct Reading {
  std::string name;
  float value;
  Span span;
};

std::optional<std::size_t> Find(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<Span> SpanAt(const ValueRange& range, std::optional<std::size_t> i) {
  if (!i || range.low.empty()) return std::nullopt;
  return Span{range.low[*i], range.high[*i]};
}

std::optional<std::size_t> PositionAction(const Bundle& bundle, const std::string& name) {
  const auto i = Find(bundle.spec.action_names, name);
  const bool position =
      i && !bundle.action_kinds.empty() && bundle.action_kinds[*i] == ActionKind::kPosition;
  return position ? i : std::nullopt;
}

std::optional<Span> Estimated(const Bundle& bundle, std::size_t i) {
  const ActionCoding& coding = bundle.coding;
  const bool scaled = coding.scale[i] != 1 || coding.offset[i] != 0;
  float middle = coding.offset[i], unit = coding.scale[i];
  if (!scaled || coding.relative_to[i] != ActionCoding::kAbsolute) {
    if (bundle.action_low.empty()) return std::nullopt;
    middle = (bundle.action_low[i] + bundle.action_high[i]) / 2;
    unit = bundle.action_high[i] - middle;
  }
  return Span{middle - kEstimatedUnits * unit, middle + kEstimatedUnits * unit, true};
}

// The training range of a joint's measured position, or else of its commanded position.
std::optional<Span> Trained(const Bundle& bundle, const std::string& name) {
  const auto measured = SpanAt(bundle.state_range, Find(bundle.spec.state_names, name));
  return measured ? measured : SpanAt(bundle.action_range, PositionAction(bundle, name));
}

std::optional<Span> TrainedOrEstimated(const Bundle& bundle, const std::string& name) {
  if (const auto trained = Trained(bundle, name)) return trained;
  const auto action = PositionAction(bundle, name);
  return action ? Estimated(bundle, *action) : std::nullopt;
}

// A state may also hold speeds, forces and the places of objects.
bool IsArmJoint(const Bundle& bundle, const std::string& name) {
  return !IsGripper(name) && (name.ends_with(".pos") || PositionAction(bundle, name));
}

std::vector<Reading> Pose(const Bundle& bundle, std::span<const float> state) {
  std::vector<Reading> pose;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const std::string& name = bundle.spec.state_names[i];
    if (!IsArmJoint(bundle, name)) continue;
    if (const auto span = TrainedOrEstimated(bundle, name)) pose.push_back({name, state[i], *span});
  }
  return pose;
}

constexpr const char* kRobotInRadians =
    "the robot probably uses radians, and the policy degrees or -100 to 100";
constexpr const char* kRobotInDegrees =
    "the robot probably uses degrees, and the policy -100 to 100 (try --robot.use_degrees=false "
    "and --teleop.use_degrees=false)";
constexpr const char* kPolicyInDegrees =
    "the policy probably uses degrees, and the robot -100 to 100 (try --robot.use_degrees=true and "
    "--teleop.use_degrees=true)";

struct Reach {
  float robot = 0, policy = 0;
};

Reach ReachOf(const std::vector<Reading>& readings) {
  Reach reach;
  for (const Reading& reading : readings) {
    reach.robot = std::max(reach.robot, std::abs(reading.value));
    reach.policy = std::max(reach.policy, reading.span.reach());
  }
  return reach;
}

const char* LikelyCause(const std::vector<Reading>& readings) {
  const auto [robot, policy] = ReachOf(readings);
  if (policy <= 2 * kLargestRadians && robot > kLargestRadians) {
    return "the policy probably uses radians, and the robot degrees or -100 to 100";
  }
  if (policy > 2 * kLargestRadians && robot <= kLargestRadians) return kRobotInRadians;
  if (policy <= kNormalised && robot > kNormalised) return kRobotInDegrees;
  if (policy > kNormalised && robot <= kNormalised) return kPolicyInDegrees;
  return "the robot and the policy may use different units (degrees, -100 to 100 or radians)";
}

// An estimate says little about a joint with a small scale, so each gets the widest one's margin.
float EstimatesMargin(const Bundle& bundle) {
  float margin = kLargestRadians;
  const std::vector<float> units = ActionUnits(bundle);
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (IsArmJoint(bundle, bundle.spec.action_names[i])) {
      margin = std::max(margin, kEstimatedUnits * units[i]);
    }
  }
  return margin;
}

absl::Status CheckReadings(const Bundle& bundle, const char* what,
                           const std::vector<Reading>& readings, const char* other_cause) {
  std::vector<float> widths;
  for (const Reading& reading : readings) {
    if (reading.span.width() > 0) widths.push_back(reading.span.width());
  }
  if (widths.empty()) return absl::OkStatus();
  std::ranges::sort(widths);
  const float median = widths[widths.size() / 2];
  for (const auto& [name, value, span] : readings) {
    float margin = kMargin * std::max(span.width(), median);
    if (span.width() < kHardlyMoved * median) margin = median;
    if (span.estimated) margin = EstimatesMargin(bundle);
    if (value >= span.low - margin && value <= span.high + margin) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s has '%s' at %.4g, far outside the policy's %s range of %.4g to %.4g: %s. %s", what,
        name, value, span.estimated ? "estimated" : "training", span.low, span.high,
        LikelyCause(readings), other_cause));
  }
  return absl::OkStatus();
}

// A pose in radians falls inside a range in degrees, so only the action reveals the mismatch.
absl::Status CheckNotRadians(const Bundle& bundle, std::span<const float> state,
                             std::span<const float> action) {
  const std::vector<Reading> pose = Pose(bundle, state);
  const float reach = ReachOf(pose).robot;
  if (reach == 0 || reach > kLargestRadians / 2) return absl::OkStatus();
  for (const auto& [name, value, span] : pose) {
    const auto i = PositionAction(bundle, name);
    if (!i || std::abs(action[*i]) <= 2 * kLargestRadians) continue;
    return absl::FailedPreconditionError(
        absl::StrFormat("the policy's first action takes '%s' from %.4g to %.4g: %s. Otherwise "
                        "start nearer to where the demonstrations did",
                        name, value, action[*i], kRobotInRadians));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckStartingPose(const Bundle& bundle, std::span<const float> state) {
  NUDGE_RETURN_IF_ERROR(CheckValues("state", state, bundle.spec.state_size()));
  return CheckReadings(bundle, "the arm's pose", Pose(bundle, state),
                       "Otherwise check its calibration, or start nearer to where the "
                       "demonstrations did");
}

absl::Status CheckFirstAction(const Bundle& bundle, std::span<const float> state,
                              std::span<const float> action) {
  NUDGE_RETURN_IF_ERROR(CheckValues("state", state, bundle.spec.state_size()));
  NUDGE_RETURN_IF_ERROR(CheckValues("the policy's action", action, bundle.spec.action_size()));
  std::vector<Reading> readings;
  for (std::size_t i = 0; i < action.size(); ++i) {
    const std::string& name = bundle.spec.action_names[i];
    std::optional<Span> span = SpanAt(bundle.action_range, i);
    if (!span && PositionAction(bundle, name)) span = TrainedOrEstimated(bundle, name);
    if (span && !IsGripper(name)) readings.push_back({name, action[i], *span});
  }
  NUDGE_RETURN_IF_ERROR(CheckReadings(bundle, "the policy's first action", readings,
                                      "Otherwise check the bundle's scaling"));
  return CheckNotRadians(bundle, state, action);
}

absl::Status CheckUseDegrees(const Bundle& bundle, bool use_degrees) {
  float reach = 0;
  for (const std::string& name : bundle.spec.state_names) {
    if (!IsArmJoint(bundle, name)) continue;
    if (const auto span = Trained(bundle, name)) reach = std::max(reach, span->reach());
    if (const auto span = SpanAt(bundle.action_range, PositionAction(bundle, name))) {
      reach = std::max(reach, span->reach());
    }
  }
  if (use_degrees ? reach != kNormalised : reach <= kNormalised) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the joints in the bundle's training_range go as far as %s%.4g: %s",
      use_degrees ? "exactly " : "", reach, use_degrees ? kRobotInDegrees : kPolicyInDegrees));
}

}  // namespace nudge
