// The one conversion between wire messages and domain types. It checks nothing: whatever comes
// off the wire goes through domain/validation.h next.
#pragma once

#include <vector>

#include "domain/policy_spec.h"
#include "domain/reports.h"
#include "domain/tick.h"
#include "nudge/v1/operator.pb.h"
#include "nudge/v1/robot.pb.h"

namespace nudge {

v1::Observation ToProto(const Observation& value);
v1::Record ToProto(const Record& value);
v1::Ack::Gap ToProto(const Gap& value);
v1::StartSessionRequest ToProto(const SessionRequest& value);
v1::SessionStatus ToProto(const SessionStatus& value);
v1::EvaluationRequest ToProto(const EvaluationRequest& value);
v1::PolicySpec ToProto(const PolicySpec& value);
v1::EpisodeSummary ToProto(const EpisodeSummary& value);
v1::VersionSummary ToProto(const VersionSummary& value);
v1::PulledActor ToProto(const PulledActor& value);

Observation FromProto(const v1::Observation& message);
Record FromProto(const v1::Record& message);
Gap FromProto(const v1::Ack::Gap& message);
SessionRequest FromProto(const v1::StartSessionRequest& message);
SessionStatus FromProto(const v1::SessionStatus& message);
EvaluationRequest FromProto(const v1::EvaluationRequest& message);
PolicySpec FromProto(const v1::PolicySpec& message);
EpisodeSummary FromProto(const v1::EpisodeSummary& message);
VersionSummary FromProto(const v1::VersionSummary& message);
PulledActor FromProto(const v1::PulledActor& message);

template <typename Range, typename Message>
void AppendProtos(const Range& values, google::protobuf::RepeatedPtrField<Message>* messages) {
  for (const auto& value : values) *messages->Add() = ToProto(value);
}

template <typename Message>
auto FromProto(const google::protobuf::RepeatedPtrField<Message>& messages) {
  std::vector<decltype(FromProto(messages[0]))> values;
  values.reserve(messages.size());
  for (const Message& message : messages) values.push_back(FromProto(message));
  return values;
}

}  // namespace nudge
