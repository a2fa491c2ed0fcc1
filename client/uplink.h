#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "actor/actor.h"
#include "client/robot.h"

namespace nudge {

// Keeps a robot's stream open and its records until they are acknowledged. One upload is in
// flight at a time, and whatever is reported meanwhile makes up the next, so batches grow by
// themselves when the server is slow. Any thread may call it, and only Sync and Stop block.
class Uplink {
 public:
  // `options` and `policy` must outlive it.
  Uplink(std::string address, const RobotOptions& options, const PolicySpec& policy);
  ~Uplink() { Stop(); }

  // False if the record was dropped because the backlog is full. An episode's end never is.
  // `frames` are compressed into the tick's last images, as many as they, before it is sent.
  bool Send(Record record, std::vector<Frame> frames = {});

  absl::Status Sync(Seconds timeout);
  void Stop();

  // The version that the server last named; the prior before that.
  std::shared_ptr<const Actor> actor() const;

  // Not OK while the server answers but will not take this robot.
  absl::Status refusal() const;

  RobotStatus status() const;

 private:
  class Stream;

  // A tick of the backlog that cannot be sent yet.
  struct Uncompressed {
    Record* record;
    std::vector<Frame> frames;
  };

  void KeepCompressing();
  void KeepConnected();
  void NoteDisconnection(const absl::Status& why);

  const std::string address_;
  const RobotOptions& options_;
  const PolicySpec& policy_;

  // All guarded by mutex_, which is never held for longer than a few assignments.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable frames_came_;
  std::deque<Record> backlog_;             // an element stays in place until it is acknowledged
  std::deque<Uncompressed> uncompressed_;  // in the backlog's order
  std::size_t backlog_bytes_ = 0;
  bool dropping_ = false;
  std::uint64_t syncs_asked_ = 0;
  std::uint64_t syncs_done_ = 0;
  std::shared_ptr<const Actor> actor_;
  RobotStatus status_;
  absl::Status last_failure_;
  bool ever_connected_ = false;
  Stream* stream_ = nullptr;
  bool stopped_ = false;

  std::thread thread_;
  std::thread compressor_;  // only for a policy with cameras
};

}  // namespace nudge
