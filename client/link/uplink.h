#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "actor/actor.h"
#include "client/link/backlog.h"
#include "client/link/options.h"
#include "client/link/receipts.h"
#include "client/link/status.h"
#include "domain/mutex.h"

namespace nudge {

// Keeps a robot's stream to the server open, and keeps its records until they are acknowledged. One
// upload is in flight at a time, and whatever is reported meanwhile goes into the next, so batches
// grow when the server is slow. Any thread may call it. Only AwaitVersion, Sync and Stop block.
class Uplink {
 public:
  // `options` and `policy` must outlive it.
  Uplink(std::string address, const RobotOptions& options, const PolicySpec& policy);
  ~Uplink() { Stop(); }

  // These forward to Backlog::SpareFrames and Backlog::Add.
  std::vector<Frame> SpareFrames() { return backlog_.SpareFrames(); }
  bool Send(Record record, std::vector<Frame> frames = {}, std::vector<View> views = {}) {
    return backlog_.Add(std::move(record), std::move(frames), std::move(views));
  }

  // The status reports on this episode from now on.
  void BeginEpisode(const std::string& id);

  // Shows the warning in the status for the rest of the episode. Only the first warning of an
  // episode is passed to `notify`.
  void WarnOfRate(const std::string& warning);

  // AwaitVersion waits for the server's current version. Sync also waits until every record is
  // acknowledged, including those from earlier robots. Both fail once no data has moved for
  // `timeout`.
  absl::Status AwaitVersion(Seconds timeout) { return Await(timeout, false); }
  absl::Status Sync(Seconds timeout) { return Await(timeout, true); }

  void Stop();

  // The version that the server last chose, or version 0 (the frozen policy) until it has chosen
  // one.
  std::shared_ptr<const Actor> actor() const;
  float exploration() const;  // 0 while the server is away

  // An error while the server is reachable but refuses this robot.
  absl::Status refusal() const;

  RobotStatus status() const;

  // How many records are unsent and where they are; empty if there are none.
  std::string Unsent() const;

 private:
  class Stream;
  using Clock = std::chrono::steady_clock;

  // How a connection ended.
  struct Disconnection {
    absl::Status why;
    bool responded = false;       // the server sent at least one message
    bool unacknowledged = false;  // with records in flight
  };

  Disconnection RunStream();  // in uplink_stream.cc
  void ConnectLoop();
  void NoteDisconnection(const Disconnection& disconnection);
  absl::Status Await(Seconds timeout, bool records);

  const RobotOptions& options_;
  const PolicySpec& policy_;

  // Used by the current stream alone.
  SpoolLabel server_;
  Receipts receipts_;
  bool warned_of_foreign_spools_ = false;

  mutable Mutex mutex_;  // never held for longer than a few assignments
  std::condition_variable changed_;
  std::uint64_t syncs_asked_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t syncs_done_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<Clock::time_point> sent_at_ ABSL_GUARDED_BY(mutex_);  // of the upload in flight
  Clock::time_point stored_at_ ABSL_GUARDED_BY(mutex_);  // when records were last acknowledged
  Clock::time_point moved_at_
      ABSL_GUARDED_BY(mutex_);  // that, or the last piece of this connection
  std::shared_ptr<const Actor> actor_ ABSL_GUARDED_BY(mutex_);
  RobotStatus status_ ABSL_GUARDED_BY(mutex_);
  std::string episode_ ABSL_GUARDED_BY(mutex_);
  std::string rate_warning_ ABSL_GUARDED_BY(mutex_);
  float exploration_ ABSL_GUARDED_BY(mutex_) = 0;
  std::string task_problem_ ABSL_GUARDED_BY(mutex_);
  Disconnection last_failure_ ABSL_GUARDED_BY(mutex_);
  int failures_ ABSL_GUARDED_BY(mutex_) = 0;  // in a row
  bool ever_connected_ ABSL_GUARDED_BY(mutex_) = false;
  std::function<void()> cancel_ ABSL_GUARDED_BY(mutex_);  // ends the current stream
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  Backlog backlog_;
  std::thread thread_;
};

}  // namespace nudge
