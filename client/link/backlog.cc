#include "client/link/backlog.h"

#include <sched.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/link/spool_file.h"
#include "domain/validation.h"

namespace nudge {
namespace {

// The limit on the records and raw frames that are waiting to be written to the spool.
constexpr std::size_t kQueueBytes = std::size_t{512} << 20;
constexpr std::size_t kRecordsPerWrite = 256;
constexpr std::size_t kSpareTicks = 4;
constexpr std::chrono::seconds kSyncInterval(1);

// Nothing is learned from a preview, so one that cannot be made is only left out.
void AddPreview(const View& view, Tick& tick) {
  for (const auto* pictures : {&tick.observation.images, &tick.previews}) {
    if (std::ranges::count(*pictures, view.camera, &Image::camera) > 0) return;
  }
  const auto decoded = view.jpeg.empty() ? Frame() : DecodeJpeg(view.jpeg);
  if (!decoded.ok() || tick.previews.size() == kMaxPreviews) return;
  auto jpeg = EncodePreview((view.jpeg.empty() ? view.frame : *decoded).view());
  if (jpeg.ok()) tick.previews.push_back({view.camera, *std::move(jpeg)});
}

}  // namespace

void NeverPreemptOnWaking() {
  const sched_param none{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &none);
}

Backlog::Backlog(const std::filesystem::path& root, SpoolLabel label, std::size_t bytes,
                 Notifier notify, std::function<void()> changed)
    : notify_(std::move(notify)),
      changed_(std::move(changed)),
      spool_(root, std::move(label), {.bytes = bytes}, notify_) {
  spool_.Write();
  spooled_ = spool_.counts();
  writer_ = std::thread(&Backlog::WriteLoop, this);
  syncer_ = std::thread(&Backlog::SyncLoop, this);
}

bool Backlog::Add(Record record, std::vector<Frame> frames, std::vector<View> views) {
  std::size_t bytes = SizeOf(record);
  for (const Frame& frame : frames) bytes += frame.rgb.size();
  for (const View& view : views) bytes += view.frame.rgb.size() + view.jpeg.size();
  const Tick* tick = std::get_if<Tick>(&record);
  Lock lock(mutex_);
  if (tick != nullptr && !queue_.empty() && queue_bytes_ + bytes > LimitFor(*tick, kQueueBytes)) {
    ++dropped_;
    const bool first = !std::exchange(dropping_, true);
    lock.unlock();
    if (first) {
      notify_("the spool's disk is too slow, so ticks are being dropped (takeover ticks last)");
    }
    return false;
  }
  const bool first = queue_.empty();
  dropping_ &= !first;
  queue_.push_back({std::move(record), std::move(frames), std::move(views), bytes});
  queue_bytes_ += bytes;
  ++added_;
  lock.unlock();
  if (first) added_or_stopped_.notify_one();
  return true;
}

void Backlog::Compress(Pending& added) {
  for (const View& view : added.views) AddPreview(view, std::get<Tick>(added.record));
  if (added.frames.empty()) return;
  auto image = std::get<Tick>(added.record).observation.images.end() - std::ssize(added.frames);
  for (const Frame& frame : added.frames) {
    absl::StatusOr<std::string> jpeg = EncodeJpeg(frame.view());
    if (!jpeg.ok()) notify_(absl::StrCat("lost an image: ", jpeg.status().message()));
    if (jpeg.ok()) image->jpeg = *std::move(jpeg);
    ++image;
  }
  const Lock lock(mutex_);
  if (spare_frames_.size() < kSpareTicks) spare_frames_.push_back(std::move(added.frames));
}

std::vector<Frame> Backlog::SpareFrames() {
  const Lock lock(mutex_);
  if (spare_frames_.empty()) return {};
  std::vector<Frame> frames = std::move(spare_frames_.back());
  spare_frames_.pop_back();
  return frames;
}

void Backlog::WriteLoop() {
  NeverPreemptOnWaking();
  for (std::vector<Pending> batch;; batch.clear()) {
    {
      Lock lock(mutex_);
      while (!stopped_ && queue_.empty()) added_or_stopped_.wait(lock);
      if (queue_.empty()) return;
      // A tick with images ends the batch, so that it does not wait for a later tick to be
      // compressed.
      do {
        queue_bytes_ -= queue_.front().bytes;
        batch.push_back(std::move(queue_.front()));
        queue_.pop_front();
      } while (!queue_.empty() && batch.back().frames.empty() && batch.back().views.empty() &&
               batch.size() < kRecordsPerWrite);
    }
    Compress(batch.back());
    Update([&](Spool& spool) {
      for (Pending& added : batch) spool.Append(std::move(added.record));
      spool.Write();
    });
  }
}

// No fsync is needed while the server keeps up, because the server commits the records sooner.
void Backlog::SyncLoop() {
  NeverPreemptOnWaking();
  for (std::int64_t appended_before = 0;;) {
    {
      Lock lock(mutex_);
      const auto stopped = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return stopped_; };
      if (stopping_.wait_for(lock, kSyncInterval, stopped)) return;
      const bool overdue = spooled_.settled < std::exchange(appended_before, spooled_.appended);
      if (!overdue && spooled_.problem.empty()) continue;
    }
    Sync();
  }
}

// The spool is not locked during the syncs, so the writer does not wait for them.
void Backlog::Sync() {
  std::vector<std::filesystem::path> paths;
  Update([&](Spool& spool) {
    spool.Write();
    paths = spool.TakeUnsynced();
  });
  for (const auto& path : paths) SyncToDisk(path);
}

void Backlog::Update(absl::FunctionRef<void(Spool&)> change) {
  {
    const Lock spool_lock(spool_mutex_);
    change(spool_);
    Spool::Counts counts = spool_.counts();
    const Lock lock(mutex_);
    std::swap(spooled_, counts);
  }
  changed_();
}

Spool::Counts Backlog::counts() const {
  const Lock lock(mutex_);
  Spool::Counts counts = spooled_;
  counts.waiting += added_ - counts.appended;
  counts.unwritten += added_ - counts.appended;
  counts.appended = added_;
  counts.lost_ticks += dropped_;
  return counts;
}

bool Backlog::HasRecords() const {
  const Lock lock(mutex_);
  return spooled_.waiting > 0;
}

absl::StatusOr<std::vector<Record>> Backlog::Peek() {
  const Lock spool_lock(spool_mutex_);
  return spool_.Peek();
}

void Backlog::SetOrigin(const std::string& origin) {
  Update([&](Spool& spool) {
    spool.SetOrigin(origin);
    spool.Write();
  });
}

void Backlog::Stop() {
  {
    const Lock lock(mutex_);
    if (std::exchange(stopped_, true)) return;
  }
  added_or_stopped_.notify_one();
  stopping_.notify_one();
  writer_.join();
  syncer_.join();
  Sync();
}

}  // namespace nudge
