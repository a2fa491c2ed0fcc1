// Converts between wire messages and domain types. It validates nothing, so everything received
// must go through domain/validation.h next.
#pragma once

#include <vector>

#include "domain/policy_spec.h"
#include "domain/report_fields.h"
#include "domain/reports.h"
#include "domain/tick.h"
#include "nudge/v1/operator.pb.h"
#include "nudge/v1/robot.pb.h"

namespace nudge {

#define NUDGE_DECLARE(Value, Message)  \
  Message ToProto(const Value& value); \
  Value FromProto(const Message& message);
#define NUDGE_DECLARE_REPORT(Report, FIELDS) NUDGE_DECLARE(Report, v1::Report)

NUDGE_DECLARE(Image, v1::Image)
NUDGE_DECLARE(Observation, v1::Observation)
NUDGE_DECLARE(Record, v1::Record)
NUDGE_DECLARE(Gap, v1::Ack::Gap)
NUDGE_DECLARE(SessionRequest, v1::StartSessionRequest)
NUDGE_DECLARE(EvaluationRequest, v1::EvaluationRequest)
NUDGE_DECLARE(ForkRequest, v1::ForkRequest)
NUDGE_DECLARE(ComparisonRequest, v1::ComparisonRequest)
NUDGE_DECLARE(PolicySpec, v1::PolicySpec)
NUDGE_DECLARE(PulledActor, v1::PulledActor)
NUDGE_REPORTS(NUDGE_DECLARE_REPORT)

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
