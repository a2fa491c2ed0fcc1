// The fields of each report, listed once for its wire form and its JSON form: ONE(name) for a
// single value, MANY(name) for a list, MAYBE(name) for an optional value, and PART(name) and
// PARTS(name) for one and for a list of other reports.
#pragma once

// clang-format off
#define NUDGE_PEDAL(ONE, MANY, ...) \
  ONE(taught) ONE(idle) ONE(unreachable) ONE(unusable) ONE(wrong_rate) ONE(discarded) ONE(lost) \
  ONE(waiting)
#define NUDGE_DIAGNOSIS(ONE, MANY, ...) ONE(kind) ONE(finding) ONE(advice) MANY(episodes)
#define NUDGE_STATUS(ONE, MANY, MAYBE, PART, PARTS) \
  ONE(task) ONE(policy) ONE(instruction) ONE(phase) ONE(episodes) ONE(ticks) ONE(human_ticks) \
  ONE(missing_ticks) ONE(targets) ONE(unreachable) ONE(recovered) ONE(pending) \
  ONE(latest_version) ONE(running_version) ONE(pinned) MANY(robots) ONE(problem) \
  ONE(evaluation_episodes) PART(pedal) PART(diagnosis) ONE(disk_bytes)
#define NUDGE_EPISODE(ONE, MANY, ...) \
  ONE(id) ONE(robot) ONE(outcome) ONE(version) ONE(ticks) ONE(human_ticks) ONE(discarded) \
  ONE(number)
#define NUDGE_VERSION_SUMMARY(ONE, MANY, ...) \
  ONE(number) ONE(origin) ONE(checksum) ONE(parent) ONE(targets_seen) ONE(episodes_seen) \
  ONE(episodes) ONE(successes) ONE(success_low) ONE(success_high) ONE(pinned) ONE(running) \
  ONE(autonomy) ONE(pruned)
#define NUDGE_FIT(ONE, MANY, MAYBE, ...) \
  ONE(version) ONE(held_out) ONE(error) ONE(frozen_error) ONE(unreachable) MAYBE(critic_loss) \
  ONE(contradicted) MANY(contradicting_episodes)
#define NUDGE_TICK_RANGE(ONE, MANY, ...) ONE(first) ONE(ticks) ONE(what)
#define NUDGE_ACTION_SERIES(ONE, MANY, ...) ONE(name) MANY(values)
#define NUDGE_CAMERA_TICKS(ONE, MANY, ...) ONE(name) MANY(ticks)
#define NUDGE_DETAIL(ONE, MANY, MAYBE, PART, PARTS) \
  PART(episode) MANY(ticks) MANY(seconds) PARTS(actions) PARTS(control) PARTS(versions) \
  PARTS(untaught) MANY(replans) PARTS(cameras)
#define NUDGE_COMPARISON(ONE, MANY, MAYBE, PART, PARTS) \
  ONE(version) MANY(ticks) PARTS(frozen) PARTS(adapted) ONE(next_tick)

// Each report that has the same name on the wire, after any that it contains.
#define NUDGE_REPORTS(EACH) \
  EACH(PedalCounts, NUDGE_PEDAL) EACH(Diagnosis, NUDGE_DIAGNOSIS) \
  EACH(SessionStatus, NUDGE_STATUS) EACH(EpisodeSummary, NUDGE_EPISODE) \
  EACH(VersionSummary, NUDGE_VERSION_SUMMARY) EACH(Fit, NUDGE_FIT) \
  EACH(TickRange, NUDGE_TICK_RANGE) EACH(ActionSeries, NUDGE_ACTION_SERIES) \
  EACH(CameraTicks, NUDGE_CAMERA_TICKS) EACH(EpisodeDetail, NUDGE_DETAIL) \
  EACH(Comparison, NUDGE_COMPARISON)
// clang-format on
