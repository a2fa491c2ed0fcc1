#pragma once

#include <condition_variable>
#include <thread>

#include "absl/functional/function_ref.h"
#include "client/link/spool.h"
#include "domain/jpeg.h"
#include "domain/mutex.h"

namespace nudge {

// Gives the calling thread the SCHED_BATCH policy. Linux otherwise lets a thread that is woken
// preempt the one that woke it, which here is the control thread in the middle of Step. A batch
// thread gets the same share of the processor but does not preempt.
void NeverPreemptOnWaking();

// What a preview is made from: a frame, or else a JPEG.
struct View {
  std::string camera;
  Frame frame;
  std::string jpeg;
};

// A queue between the control thread and the spool. One thread compresses and writes each record as
// soon as it is added. A second thread calls fsync for records that have gone unacknowledged for a
// second, so that the writer never waits for an fsync.
class Backlog {
 public:
  // `changed` is called after the counts have changed, other than by Add.
  Backlog(const std::filesystem::path& root, SpoolLabel label, std::size_t bytes, Notifier notify,
          std::function<void()> changed);
  ~Backlog() { Stop(); }

  // Never waits for the disk. False if the tick was dropped because the disk is too far behind.
  // Each of `frames` is compressed into one of the tick's last images, in order, and each of
  // `views` into a preview, unless the tick has a picture from its camera.
  bool Add(Record record, std::vector<Frame> frames, std::vector<View> views);

  // Returns buffers of frames that are already compressed, if there are any, for reuse. Fresh
  // memory would cost the control thread a page fault for every 4 KiB.
  std::vector<Frame> SpareFrames();

  // Never waits for the disk either. Records that have not reached the spool count as appended and
  // unwritten.
  Spool::Counts counts() const;
  bool HasRecords() const;

  // These call the spool's methods of the same names, and may wait for the disk.
  absl::StatusOr<std::vector<Record>> Peek();
  void Acknowledge() { Update(std::mem_fn(&Spool::Acknowledge)); }
  void Requeue() { Update(std::mem_fn(&Spool::Requeue)); }
  void SetOrigin(const std::string& origin);

  // Writes and syncs what has been added.
  void Stop();

  const std::filesystem::path& folder() const { return folder_; }

 private:
  struct Pending {
    Record record;
    std::vector<Frame> frames;
    std::vector<View> views;
    std::size_t bytes = 0;
  };

  void WriteLoop();
  void SyncLoop();
  void Compress(Pending& added);
  void Sync();

  // Applies `change` to the spool under its lock, and publishes the new counts.
  void Update(absl::FunctionRef<void(Spool&)> change);

  const Notifier notify_;
  const std::function<void()> changed_;

  Mutex spool_mutex_;  // held across disk calls, so never taken by the control thread
  Spool spool_ ABSL_GUARDED_BY(spool_mutex_);
  const std::filesystem::path folder_ = spool_.path();

  mutable Mutex mutex_;  // never held for longer than a few assignments
  std::condition_variable added_or_stopped_;
  std::condition_variable stopping_;
  std::deque<Pending> queue_ ABSL_GUARDED_BY(mutex_);
  std::size_t queue_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<std::vector<Frame>> spare_frames_ ABSL_GUARDED_BY(mutex_);
  std::int64_t added_ ABSL_GUARDED_BY(mutex_) = 0;
  std::int64_t dropped_ ABSL_GUARDED_BY(mutex_) = 0;
  bool dropping_ ABSL_GUARDED_BY(mutex_) = false;
  Spool::Counts spooled_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;

  std::thread writer_;
  std::thread syncer_;
};

}  // namespace nudge
