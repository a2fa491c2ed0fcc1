#include "proto/convert.h"

#include "domain/report_fields.h"

namespace nudge {
namespace {

// A field has one name on both sides, so each type lists its fields once for both directions:
// ONE(name) for a single value and MANY(name) for a repeated one.
#define NUDGE_SET_ONE(name) message.set_##name(value.name);
#define NUDGE_SET_MANY(name) message.mutable_##name()->Add(value.name.begin(), value.name.end());
#define NUDGE_GET_ONE(name) value.name = message.name();
#define NUDGE_GET_MANY(name) value.name.assign(message.name().begin(), message.name().end());
#define NUDGE_SET(FIELDS) FIELDS(NUDGE_SET_ONE, NUDGE_SET_MANY)
#define NUDGE_GET(FIELDS) FIELDS(NUDGE_GET_ONE, NUDGE_GET_MANY)

// clang-format off
#define NUDGE_REPLAN(ONE, MANY) ONE(observation_tick) MANY(features) MANY(draw) ONE(version)
#define NUDGE_TICK(ONE, MANY) \
  ONE(episode) ONE(index) ONE(capture_ns) MANY(action) ONE(reward) ONE(dropped_before) \
  ONE(unusable)
#define NUDGE_END(ONE, MANY) \
  ONE(episode) ONE(length) MANY(features) ONE(discard) ONE(dropped_before) ONE(human_ticks)
#define NUDGE_GAP(ONE, MANY) ONE(episode) ONE(first) ONE(count)
#define NUDGE_REQUEST(ONE, MANY) ONE(task) ONE(policy) ONE(instruction)
#define NUDGE_EVALUATION(ONE, MANY) ONE(task) MANY(versions) ONE(episodes) ONE(tickets)
#define NUDGE_POLICY(ONE, MANY) \
  ONE(name) ONE(fingerprint) MANY(state_names) MANY(action_names) MANY(cameras) ONE(control_hz) \
  ONE(horizon) ONE(execute) ONE(noise_width) ONE(feature_size) ONE(history) ONE(first_row) \
  ONE(unused_rows)
#define NUDGE_PULLED(ONE, MANY) ONE(version) ONE(reason) ONE(file)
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
  *message.mutable_observation() = ToProto(value.observation);
  if (value.replan) *message.mutable_replan() = ReplanToProto(*value.replan);
  return message;
}

Tick TickFromProto(const v1::Tick& message) {
  Tick value;
  NUDGE_GET(NUDGE_TICK)
  value.control = static_cast<Control>(static_cast<std::int64_t>(message.control()) - 1);
  value.observation = FromProto(message.observation());
  value.observation.history.clear();
  if (message.has_replan()) value.replan = ReplanFromProto(message.replan());
  return value;
}

v1::EpisodeEnd EndToProto(const EpisodeEnd& value) {
  v1::EpisodeEnd message;
  NUDGE_SET(NUDGE_END)
  message.set_outcome(static_cast<v1::Outcome>(value.outcome));
  if (value.reward) message.set_reward(*value.reward);
  return message;
}

EpisodeEnd EndFromProto(const v1::EpisodeEnd& message) {
  EpisodeEnd value;
  NUDGE_GET(NUDGE_END)
  value.outcome = static_cast<Outcome>(message.outcome());
  if (message.has_reward()) value.reward = message.reward();
  return value;
}

NUDGE_CONVERT(PedalCounts, v1::PedalCounts, NUDGE_PEDAL)

}  // namespace

v1::Observation ToProto(const Observation& value) {
  v1::Observation message;
  NUDGE_SET_MANY(state)
  for (const Image& image : value.images) {
    v1::Image* added = message.add_images();
    added->set_camera(image.camera);
    added->set_jpeg(image.jpeg);
  }
  for (const Observation& earlier : value.history) *message.add_history() = ToProto(earlier);
  return message;
}

Observation FromProto(const v1::Observation& message) {
  Observation value;
  NUDGE_GET_MANY(state)
  for (const v1::Image& image : message.images()) {
    value.images.push_back({image.camera(), image.jpeg()});
  }
  for (const v1::Observation& earlier : message.history()) {
    value.history.push_back(FromProto(earlier));
  }
  return value;
}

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

v1::SessionStatus ToProto(const SessionStatus& value) {
  v1::SessionStatus message;
  NUDGE_SET(NUDGE_STATUS)
  *message.mutable_pedal() = ToProto(value.pedal);
  return message;
}

SessionStatus FromProto(const v1::SessionStatus& message) {
  SessionStatus value;
  NUDGE_GET(NUDGE_STATUS)
  value.pedal = FromProto(message.pedal());
  return value;
}

NUDGE_CONVERT(Gap, v1::Ack::Gap, NUDGE_GAP)
NUDGE_CONVERT(EvaluationRequest, v1::EvaluationRequest, NUDGE_EVALUATION)
NUDGE_CONVERT(PolicySpec, v1::PolicySpec, NUDGE_POLICY)
NUDGE_CONVERT(EpisodeSummary, v1::EpisodeSummary, NUDGE_EPISODE)
NUDGE_CONVERT(VersionSummary, v1::VersionSummary, NUDGE_VERSION_SUMMARY)
NUDGE_CONVERT(PulledActor, v1::PulledActor, NUDGE_PULLED)

}  // namespace nudge
