// Answers a robot's uploads, as proto/nudge/v1/robot.proto promises. Neither call blocks.
#pragma once

#include <functional>
#include <string>

#include "nudge/v1/robot.pb.h"
#include "server/pipeline/pipeline.h"

namespace nudge {

// Runs on the writer's thread after the commit. It is given a failure only if the database failed.
using OnAck = std::function<void(absl::StatusOr<v1::Ack>)>;

// Checks the records, commits the good ones, wakes the pipeline, and lists the others in the Ack.
// The task must be served.
void StoreUpload(storage::Database& database, Pipeline& pipeline, const Task& task,
                 const std::string& robot, const v1::Upload& upload, OnAck done);

void AnswerInquiry(storage::Database& database, const Task& task, const v1::Inquiry& inquiry,
                   OnAck done);

}  // namespace nudge
