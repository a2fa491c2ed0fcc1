#include "storage/soundness.h"

#include "domain/validation.h"

namespace nudge::storage {
namespace {

absl::Status Check(const char* what, std::span<const float> values, std::int64_t size) {
  return CheckValues(what, values, static_cast<int>(size > 0 ? size : std::ssize(values)));
}

}  // namespace

absl::Status CheckStored(const Tick& tick, const Shapes& shapes) {
  if (tick.control < Control::kPolicy || tick.control > Control::kNeither) {
    return Invalid("its control is unknown");
  }
  NUDGE_RETURN_IF_ERROR(Check("state", tick.observation.state, shapes.state));
  NUDGE_RETURN_IF_ERROR(Check("action", tick.action, shapes.action));
  NUDGE_RETURN_IF_ERROR(Check("reward", {&tick.reward, 1}, 1));
  if (!tick.replan) return absl::OkStatus();
  if (tick.replan->observation_tick < 0 || tick.replan->observation_tick > tick.index) {
    return Invalid("its replan has the observation of tick ", tick.replan->observation_tick);
  }
  NUDGE_RETURN_IF_ERROR(Check("features", tick.replan->features, shapes.features));
  NUDGE_RETURN_IF_ERROR(Check("draw", tick.replan->draw, shapes.noise));
  return Check("noise", tick.replan->noise, shapes.noise);
}

absl::Status CheckStored(const EpisodeEnd& end, const Shapes& shapes) {
  if (end.reward) NUDGE_RETURN_IF_ERROR(Check("reward", {&*end.reward, 1}, 1));
  return end.features.empty() ? absl::OkStatus() : Check("features", end.features, shapes.features);
}

absl::Status CheckStored(const NoiseTarget& target, const Shapes& shapes) {
  if (target.rows < 1 || (shapes.horizon > 0 && target.rows > shapes.horizon)) {
    return Invalid("it has ", target.rows, " rows");
  }
  NUDGE_RETURN_IF_ERROR(Check("features", target.features, shapes.features));
  return Check("noise", target.noise, shapes.noise);
}

}  // namespace nudge::storage
