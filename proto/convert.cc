#include "proto/convert.h"

namespace nudge {
namespace {

// A field has one name on both sides, so each type lists its fields once for both directions, as
// domain/report_fields.h does.
#define NUDGE_SET_ONE(name) message.set_##name(value.name);
#define NUDGE_SET_MANY(name) message.mutable_##name()->Add(value.name.begin(), value.name.end());
#define NUDGE_GET_ONE(name) value.name = message.name();
#define NUDGE_GET_MANY(name) value.name.assign(message.name().begin(), message.name().end());
#define NUDGE_SET_MAYBE(name) \
  if (value.name) message.set_##name(*value.name);
#define NUDGE_GET_MAYBE(name) \
  if (message.has_##name()) value.name = message.name();
#define NUDGE_SET_PART(name) *message.mutable_##name() = ToProto(value.name);
#define NUDGE_SET_PARTS(name) AppendProtos(value.name, message.mutable_##name());
#define NUDGE_GET_PART(name) value.name = FromProto(message.name());
#define NUDGE_SET(FIELDS) \
  FIELDS(NUDGE_SET_ONE, NUDGE_SET_MANY, NUDGE_SET_MAYBE, NUDGE_SET_PART, NUDGE_SET_PARTS)
#define NUDGE_GET(FIELDS) \
  FIELDS(NUDGE_GET_ONE, NUDGE_GET_MANY, NUDGE_GET_MAYBE, NUDGE_GET_PART, NUDGE_GET_PART)

// clang-format off
#define NUDGE_REPLAN(ONE, MANY, ...) ONE(observation_tick) MANY(features) MANY(draw) ONE(version)
#define NUDGE_TICK(ONE, MANY, MAYBE, PART, PARTS) \
  ONE(episode) ONE(index) ONE(capture_ns) MANY(action) ONE(reward) ONE(dropped_before) \
  ONE(unusable) PART(observation) PARTS(previews)
#define NUDGE_END(ONE, MANY, MAYBE, ...) \
  ONE(episode) ONE(length) MANY(features) MAYBE(reward) ONE(discard) ONE(dropped_before) ONE(human_ticks)
#define NUDGE_GAP(ONE, MANY, ...) ONE(episode) ONE(first) ONE(count)
#define NUDGE_REQUEST(ONE, MANY, ...) ONE(task) ONE(policy) ONE(instruction)
#define NUDGE_EVALUATION(ONE, MANY, ...) ONE(task) MANY(versions) ONE(episodes) ONE(tickets)
#define NUDGE_POLICY(ONE, MANY, ...) \
  ONE(name) ONE(fingerprint) MANY(state_names) MANY(action_names) MANY(cameras) ONE(control_hz) \
  ONE(horizon) ONE(execute) ONE(noise_width) ONE(feature_size) ONE(history) ONE(first_row) \
  ONE(unused_rows)
#define NUDGE_IMAGE(ONE, MANY, ...) ONE(camera) ONE(jpeg)
#define NUDGE_OBSERVATION(ONE, MANY, MAYBE, PART, PARTS) MANY(state) PARTS(images) PARTS(history)
#define NUDGE_FORK(ONE, MANY, ...) ONE(task) ONE(new_task) ONE(policy) ONE(instruction)
#define NUDGE_COMPARISON_REQUEST(ONE, MANY, MAYBE, ...) \
  ONE(task) ONE(episode) MAYBE(version) ONE(first_tick)
#define NUDGE_PULLED(ONE, MANY, ...) ONE(version) ONE(reason) ONE(file)
// clang-format on

#define NUDGE_CONVERT(Value, Message, FIELDS) \
  Message ToProto(const Value& value) {       \
    Message message;                          \
    NUDGE_SET(FIELDS)                         \
    return message;                           \
  }                                           \
  Value FromProto(const Message& message) {   \
    Value value;                              \
    NUDGE_GET(FIELDS)                         \
    return value;                             \
  }

v1::Replan ReplanToProto(const Replan& value) {
  v1::Replan message;
  NUDGE_SET(NUDGE_REPLAN)
  if (value.noise != value.draw) NUDGE_SET_MANY(noise)
  return message;
}

Replan ReplanFromProto(const v1::Replan& message) {
  Replan value;
  NUDGE_GET(NUDGE_REPLAN)
  NUDGE_GET_MANY(noise)
  if (value.noise.empty()) value.noise = value.draw;
  return value;
}

v1::Tick TickToProto(const Tick& value) {
  v1::Tick message;
  NUDGE_SET(NUDGE_TICK)
  message.set_control(static_cast<v1::Control>(static_cast<int>(value.control) + 1));
  if (value.replan) *message.mutable_replan() = ReplanToProto(*value.replan);
  return message;
}

Tick TickFromProto(const v1::Tick& message) {
  Tick value;
  NUDGE_GET(NUDGE_TICK)
  value.control = static_cast<Control>(static_cast<std::int64_t>(message.control()) - 1);
  value.observation.history.clear();
  if (message.has_replan()) value.replan = ReplanFromProto(message.replan());
  return value;
}

v1::EpisodeEnd EndToProto(const EpisodeEnd& value) {
  v1::EpisodeEnd message;
  NUDGE_SET(NUDGE_END)
  message.set_outcome(static_cast<v1::Outcome>(value.outcome));
  return message;
}

EpisodeEnd EndFromProto(const v1::EpisodeEnd& message) {
  EpisodeEnd value;
  NUDGE_GET(NUDGE_END)
  value.outcome = static_cast<Outcome>(message.outcome());
  return value;
}

}  // namespace

v1::Record ToProto(const Record& value) {
  v1::Record message;
  if (const Tick* tick = std::get_if<Tick>(&value)) {
    *message.mutable_tick() = TickToProto(*tick);
  } else {
    *message.mutable_end() = EndToProto(std::get<EpisodeEnd>(value));
  }
  return message;
}

Record FromProto(const v1::Record& message) {
  if (message.has_tick()) return TickFromProto(message.tick());
  return EndFromProto(message.end());
}

v1::StartSessionRequest ToProto(const SessionRequest& value) {
  v1::StartSessionRequest message;
  NUDGE_SET(NUDGE_REQUEST)
  message.set_schedule(static_cast<v1::Schedule>(value.schedule));
  return message;
}

SessionRequest FromProto(const v1::StartSessionRequest& message) {
  SessionRequest value;
  NUDGE_GET(NUDGE_REQUEST)
  value.schedule = static_cast<Schedule>(message.schedule());
  return value;
}

NUDGE_CONVERT(Gap, v1::Ack::Gap, NUDGE_GAP)
NUDGE_CONVERT(EvaluationRequest, v1::EvaluationRequest, NUDGE_EVALUATION)
NUDGE_CONVERT(PolicySpec, v1::PolicySpec, NUDGE_POLICY)
NUDGE_CONVERT(Image, v1::Image, NUDGE_IMAGE)
NUDGE_CONVERT(Observation, v1::Observation, NUDGE_OBSERVATION)
NUDGE_CONVERT(ForkRequest, v1::ForkRequest, NUDGE_FORK)
NUDGE_CONVERT(ComparisonRequest, v1::ComparisonRequest, NUDGE_COMPARISON_REQUEST)
NUDGE_CONVERT(PulledActor, v1::PulledActor, NUDGE_PULLED)

#define NUDGE_CONVERT_REPORT(Report, FIELDS) NUDGE_CONVERT(Report, v1::Report, FIELDS)
NUDGE_REPORTS(NUDGE_CONVERT_REPORT)

}  // namespace nudge
