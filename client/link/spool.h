#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/link/spool_folder.h"
#include "domain/tick.h"

namespace nudge {

using Notifier = std::function<void(const std::string&)>;

// How much of `limit` may be in use once `tick` is added. The second half is kept for corrections.
inline std::size_t LimitFor(const Tick& tick, std::size_t limit) {
  return tick.control == Control::kHuman ? limit : limit / 2;
}

// A durable queue of a robot's unacknowledged records. While the disk fails, new records wait in
// memory. The class has no thread or lock of its own, and any call may wait for the disk.
//
// When a limit is reached, a correction evicts ticks that are not corrections, and is dropped only
// if there are none. An episode's end is always accepted. The record after a gap gives the size of
// that gap in `dropped_before`.
class Spool {
 public:
  struct Limits {
    std::size_t bytes = 0;
    std::size_t memory_bytes = std::size_t{256} << 20;  // the limit while the disk fails
    std::size_t file_bytes = std::size_t{1} << 20;      // each file is sent as one upload
    std::chrono::milliseconds retry{1000};              // after the disk has failed
  };

  struct Counts {
    std::int64_t appended = 0;
    std::int64_t settled = 0;    // this many of the oldest records are acknowledged or dropped
    std::int64_t waiting = 0;    // records
    std::int64_t unwritten = 0;  // waiting records that are not on disk yet
    std::int64_t lost_ticks = 0;
    std::size_t bytes = 0;
    std::string problem;  // why the disk is not being written
  };

  // Makes its folder under `root` at the first Write.
  Spool(const std::filesystem::path& root, SpoolLabel label, Limits limits, Notifier notify);
  Spool(const Spool&) = delete;

  // Removes the folder, unless it has records that a later robot must send.
  ~Spool();

  // Append buffers a record in memory. After Write, the record survives a crash of the process.
  void Append(Record record);
  void Write();

  // The files and folders written since the last call, which a power cut could still undo.
  std::vector<std::filesystem::path> TakeUnsynced();

  // Peek returns the oldest file's records and protects them from eviction. Acknowledge then
  // removes them, or Requeue says that their upload has failed.
  absl::StatusOr<std::vector<Record>> Peek();
  void Acknowledge();
  void Requeue() { in_flight_.reset(); }

  void SetOrigin(const std::string& origin);

  Counts counts() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  struct Totals {
    std::int64_t records = 0;
    std::int64_t ticks = 0;
    std::size_t bytes = 0;

    void Add(const Totals& other, int sign = 1);
  };

  // One file. Its content is `written` bytes on disk and then `tail`.
  struct Segment {
    std::int64_t number = 0;
    std::int64_t settled = 0;      // records appended before its first waiting one
    std::size_t acknowledged = 0;  // bytes
    std::size_t written = 0;
    std::string tail;
    std::int64_t tail_records = 0;
    Totals waiting;
    bool evictable = false;  // it has ticks that a correction may evict
    bool unsynced = false;

    Totals Append(const Record& record);  // returns what it added to `waiting`
  };

  // The part of the first segment that Peek returned.
  struct InFlight {
    std::size_t end = 0;
    std::int64_t settled = 0;
    Totals totals;
    std::int64_t unreadable_ticks = 0;
  };

  std::filesystem::path FileOf(const Segment& segment) const;
  absl::StatusOr<std::vector<Record>> ReadWaiting(const Segment& segment) const;
  bool MakeRoom(const Tick& tick, std::size_t bytes);
  void Evict(Segment& segment);
  void CountLost(std::int64_t ticks, bool corrections);
  absl::Status WriteTails();

  const std::filesystem::path path_;
  SpoolLabel label_;
  const Limits limits_;
  const Notifier notify_;

  std::optional<SpoolFolder> folder_;
  bool relabel_ = false;
  absl::Status disk_;
  std::chrono::steady_clock::time_point retry_at_;

  std::deque<Segment> segments_;  // those with a tail come last
  std::optional<InFlight> in_flight_;
  std::int64_t next_number_ = 0;
  std::int64_t appended_ = 0;
  Totals waiting_;
  std::size_t memory_bytes_ = 0;
  bool mid_episode_ = false;

  std::int64_t dropped_ = 0;  // since the last record that was kept
  std::int64_t lost_ticks_ = 0;
  bool warned_of_ticks_ = false;
  bool warned_of_corrections_ = false;
};

}  // namespace nudge
