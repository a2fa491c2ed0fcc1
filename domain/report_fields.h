// The fields of each report, listed once for its wire form and its JSON form: ONE(name) for a
// single value and MANY(name) for a list.
#pragma once

// clang-format off
#define NUDGE_STATUS(ONE, MANY) \
  ONE(task) ONE(policy) ONE(instruction) ONE(phase) ONE(episodes) ONE(ticks) ONE(human_ticks) \
  ONE(missing_ticks) ONE(targets) ONE(unreachable) ONE(recovered) ONE(pending) \
  ONE(latest_version) ONE(running_version) ONE(pinned) MANY(robots) ONE(problem) \
  ONE(evaluation_episodes)
#define NUDGE_PEDAL(ONE, MANY) \
  ONE(taught) ONE(idle) ONE(unreachable) ONE(unusable) ONE(wrong_rate) ONE(discarded) ONE(lost) \
  ONE(waiting)
#define NUDGE_EPISODE(ONE, MANY) \
  ONE(id) ONE(robot) ONE(outcome) ONE(version) ONE(ticks) ONE(human_ticks) ONE(discarded) \
  ONE(number)
#define NUDGE_VERSION_SUMMARY(ONE, MANY) \
  ONE(number) ONE(origin) ONE(checksum) ONE(parent) ONE(targets_seen) ONE(episodes_seen) \
  ONE(episodes) ONE(successes) ONE(success_low) ONE(success_high) ONE(pinned) ONE(running) \
  ONE(autonomy) ONE(pruned)
// clang-format on
