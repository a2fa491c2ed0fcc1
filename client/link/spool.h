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

using Notify = std::function<void(const std::string&)>;

// A robot's unacknowledged records, in order, on disk. What the disk will not take waits in memory
// until it does. It has no thread or lock of its own, and any call may wait for the disk.
//
// Past half of a limit it takes only corrections. At the limit it gives up the other ticks that it
// holds to make room for them, and only then drops corrections. An episode's end is always taken,
// and each gap is stated in the `dropped_before` of the record after it.
class Spool {
 public:
  struct Limits {
    std::size_t bytes = 0;
    std::size_t memory_bytes = std::size_t{256} << 20;  // of those, while the disk fails
    std::size_t file_bytes = std::size_t{1} << 20;      // one file is one upload
    std::chrono::milliseconds retry{1000};              // after the disk has failed
  };

  struct Counts {
    std::int64_t appended = 0;
    std::int64_t settled = 0;    // the first so many appended are all acknowledged or dropped
    std::int64_t waiting = 0;    // records
    std::int64_t unwritten = 0;  // of those
    std::int64_t lost_ticks = 0;
    std::size_t bytes = 0;
    std::string problem;  // why the disk is not being written
  };

  // Makes its folder under `root` at the first Write.
  Spool(const std::filesystem::path& root, SpoolLabel label, Limits limits, Notify notify);
  Spool(const Spool&) = delete;

  // Leaves the folder behind only if a later robot has something to do there.
  ~Spool();

  // Append only takes the record in. After Write it outlives the process.
  void Append(Record record);
  void Write();

  // The files and folders written since the last call, which a power cut could still undo.
  std::vector<std::filesystem::path> TakeUnsynced();

  // The oldest records. They stay until Acknowledge, and TakeBack says that none will come.
  absl::StatusOr<std::vector<Record>> Lend();
  void Acknowledge();
  void TakeBack() { loan_.reset(); }

  void SetOrigin(const std::string& origin);

  Counts counts() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  struct Tally {
    std::int64_t records = 0;
    std::int64_t ticks = 0;
    std::size_t bytes = 0;
  };

  // One file. Its content is `written` bytes on disk and then `tail`.
  struct Segment {
    std::int64_t number = 0;
    std::int64_t settled = 0;      // records appended before its first waiting one
    std::size_t acknowledged = 0;  // bytes
    std::size_t written = 0;
    std::string tail;
    std::int64_t tail_records = 0;
    Tally waiting;
    bool spare = false;  // it has ticks that a correction may displace
    bool unsynced = false;
  };

  // What of the first segment is lent.
  struct Loan {
    std::size_t end = 0;
    std::int64_t settled = 0;
    Tally tally;
    std::int64_t unreadable_ticks = 0;
  };

  std::filesystem::path FileOf(const Segment& segment) const;
  absl::StatusOr<std::vector<Record>> ReadWaiting(const Segment& segment) const;
  static void Add(Segment& segment, const Record& record);
  bool MakeRoom(const Tick& tick, std::size_t bytes);
  void Thin(Segment& segment);
  void Lose(std::int64_t ticks, bool corrections);
  absl::Status WriteTails();

  const std::filesystem::path path_;
  SpoolLabel label_;
  const Limits limits_;
  const Notify notify_;

  std::optional<SpoolFolder> folder_;
  bool relabel_ = false;
  absl::Status disk_;
  std::chrono::steady_clock::time_point retry_at_;

  std::deque<Segment> segments_;  // those with a tail come last
  std::optional<Loan> loan_;
  std::int64_t next_number_ = 0;
  std::int64_t appended_ = 0;
  std::int64_t waiting_ = 0;
  std::size_t bytes_ = 0;
  std::size_t memory_bytes_ = 0;
  bool mid_episode_ = false;

  std::int64_t dropped_ = 0;  // since the last record that was kept
  std::int64_t lost_ticks_ = 0;
  bool told_of_ticks_ = false;
  bool told_of_corrections_ = false;
};

}  // namespace nudge
