#include "client/link/backlog.h"

#include <sched.h>

#include "absl/strings/str_cat.h"
#include "client/link/spool_file.h"

namespace nudge {
namespace {

// For records and raw frames on their way to the spool. Past half of it only corrections join.
constexpr std::size_t kIntakeBytes = std::size_t{512} << 20;
constexpr std::size_t kRecordsPerWrite = 256;
constexpr std::size_t kSpareTicks = 4;
constexpr std::chrono::seconds kSyncInterval(1);

}  // namespace

void NeverPreemptOnWaking() {
  const sched_param none{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &none);
}

Backlog::Backlog(const std::filesystem::path& root, SpoolLabel label, std::size_t bytes,
                 Notify notify, std::function<void()> changed)
    : notify_(std::move(notify)),
      changed_(std::move(changed)),
      spool_(root, std::move(label), {.bytes = bytes}, notify_) {
  spool_.Write();
  spooled_ = spool_.counts();
  writer_ = std::thread(&Backlog::KeepWriting, this);
  syncer_ = std::thread(&Backlog::KeepSyncing, this);
}

bool Backlog::Add(Record record, std::vector<Frame> frames) {
  std::size_t bytes = SizeOf(record);
  for (const Frame& frame : frames) bytes += frame.rgb.size();
  const Tick* tick = std::get_if<Tick>(&record);
  std::unique_lock lock(mutex_);
  if (tick != nullptr && !intake_.empty() &&
      intake_bytes_ + bytes > kIntakeBytes / (tick->control == Control::kHuman ? 1 : 2)) {
    ++dropped_;
    const bool first = !std::exchange(dropping_, true);
    lock.unlock();
    if (first) notify_("the spool cannot keep up: dropping ticks, corrections last");
    return false;
  }
  const bool first = intake_.empty();
  dropping_ &= !first;
  intake_.push_back({std::move(record), std::move(frames), bytes});
  intake_bytes_ += bytes;
  ++added_;
  lock.unlock();
  if (first) came_.notify_one();
  return true;
}

void Backlog::Compress(Added& added) {
  if (added.frames.empty()) return;
  auto image = std::get<Tick>(added.record).observation.images.end() - std::ssize(added.frames);
  for (const Frame& frame : added.frames) {
    absl::StatusOr<std::string> jpeg = EncodeJpeg(frame.view());
    if (!jpeg.ok()) notify_(absl::StrCat("lost an image: ", jpeg.status().message()));
    if (jpeg.ok()) image->jpeg = *std::move(jpeg);
    ++image;
  }
  const std::lock_guard lock(mutex_);
  if (spare_frames_.size() < kSpareTicks) spare_frames_.push_back(std::move(added.frames));
}

std::vector<Frame> Backlog::SpareFrames() {
  const std::lock_guard lock(mutex_);
  if (spare_frames_.empty()) return {};
  std::vector<Frame> frames = std::move(spare_frames_.back());
  spare_frames_.pop_back();
  return frames;
}

void Backlog::KeepWriting() {
  NeverPreemptOnWaking();
  for (std::vector<Added> batch;; batch.clear()) {
    {
      std::unique_lock lock(mutex_);
      came_.wait(lock, [this] { return stopped_ || !intake_.empty(); });
      if (intake_.empty()) return;
      // A tick with frames ends the batch, so that none waits for a later one's compression.
      do {
        intake_bytes_ -= intake_.front().bytes;
        batch.push_back(std::move(intake_.front()));
        intake_.pop_front();
      } while (!intake_.empty() && batch.back().frames.empty() && batch.size() < kRecordsPerWrite);
    }
    Compress(batch.back());
    std::unique_lock spool_lock(spool_mutex_);
    for (Added& added : batch) spool_.Append(std::move(added.record));
    spool_.Write();
    Publish(spool_lock);
  }
}

// While the server keeps up nothing is ever synced, since its own commit comes sooner.
void Backlog::KeepSyncing() {
  NeverPreemptOnWaking();
  for (std::int64_t appended_before = 0;;) {
    {
      std::unique_lock lock(mutex_);
      if (stopping_.wait_for(lock, kSyncInterval, [this] { return stopped_; })) return;
      const bool overdue = spooled_.settled < std::exchange(appended_before, spooled_.appended);
      if (!overdue && spooled_.problem.empty()) continue;
    }
    std::unique_lock spool_lock(spool_mutex_);
    spool_.Write();
    const auto paths = spool_.TakeUnsynced();
    Publish(spool_lock);
    for (const auto& path : paths) SyncToDisk(path);
  }
}

// Releases the spool.
void Backlog::Publish(std::unique_lock<std::mutex>& spool_lock) {
  Spool::Counts counts = spool_.counts();
  {
    const std::lock_guard lock(mutex_);
    std::swap(spooled_, counts);
  }
  spool_lock.unlock();
  changed_();
}

Spool::Counts Backlog::counts() const {
  const std::lock_guard lock(mutex_);
  Spool::Counts counts = spooled_;
  counts.waiting += added_ - counts.appended;
  counts.unwritten += added_ - counts.appended;
  counts.appended = added_;
  counts.lost_ticks += dropped_;
  return counts;
}

bool Backlog::CanLend() const {
  const std::lock_guard lock(mutex_);
  return spooled_.waiting > 0;
}

absl::StatusOr<std::vector<Record>> Backlog::Lend() {
  const std::lock_guard spool_lock(spool_mutex_);
  return spool_.Lend();
}

void Backlog::Acknowledge() {
  std::unique_lock spool_lock(spool_mutex_);
  spool_.Acknowledge();
  Publish(spool_lock);
}

void Backlog::TakeBack() {
  const std::lock_guard spool_lock(spool_mutex_);
  spool_.TakeBack();
}

void Backlog::SetOrigin(const std::string& origin) {
  std::unique_lock spool_lock(spool_mutex_);
  spool_.SetOrigin(origin);
  spool_.Write();
  Publish(spool_lock);
}

void Backlog::Stop() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopped_, true)) return;
  }
  came_.notify_one();
  stopping_.notify_one();
  writer_.join();
  syncer_.join();
  const std::lock_guard spool_lock(spool_mutex_);
  for (const auto& path : spool_.TakeUnsynced()) SyncToDisk(path);
}

}  // namespace nudge
