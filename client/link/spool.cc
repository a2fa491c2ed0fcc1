#include "client/link/spool.h"

#include <algorithm>

#include "client/link/spool_file.h"
#include "domain/file.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

std::int64_t& DroppedBefore(Record& record) {
  return std::visit([](auto& part) -> std::int64_t& { return part.dropped_before; }, record);
}

bool IsTick(const Record& record) { return std::holds_alternative<Tick>(record); }

bool IsEvictable(const Record& record) {
  return IsTick(record) && std::get<Tick>(record).control != Control::kHuman;
}

std::filesystem::path NewPath(const std::filesystem::path& root) {
  std::error_code ignored;
  return root.empty() ? root : std::filesystem::absolute(root, ignored) / RandomEpisodeId();
}

}  // namespace

Spool::Spool(const std::filesystem::path& root, SpoolLabel label, Limits limits, Notifier notify)
    : path_(NewPath(root)), label_(std::move(label)), limits_(limits), notify_(std::move(notify)) {}

Spool::~Spool() {
  if (folder_ && segments_.empty()) folder_->Remove();
}

std::filesystem::path Spool::FileOf(const Segment& segment) const {
  return path_ / SpoolFileName(segment.number);
}

void Spool::Totals::Add(const Totals& other, int sign) {
  records += sign * other.records;
  ticks += sign * other.ticks;
  bytes += sign * other.bytes;
}

Spool::Totals Spool::Segment::Append(const Record& record) {
  const std::string encoded = EncodeSpooled(record);
  const Totals added = {1, IsTick(record) ? 1 : 0, std::max(SizeOf(record), encoded.size())};
  tail += encoded;
  ++tail_records;
  waiting.Add(added);
  return added;
}

void Spool::Append(Record record) {
  const std::int64_t before = appended_++;
  if (const Tick* tick = std::get_if<Tick>(&record); tick && !MakeRoom(*tick, SizeOf(record))) {
    dropped_ += 1 + tick->dropped_before;
    return CountLost(1, tick->control == Control::kHuman);
  }
  DroppedBefore(record) += std::exchange(dropped_, 0);
  if (segments_.empty() ||
      segments_.back().written + segments_.back().tail.size() >= limits_.file_bytes) {
    segments_.push_back({.number = next_number_++, .settled = before});
  }
  Segment& segment = segments_.back();
  const std::size_t buffered = segment.tail.size();
  waiting_.Add(segment.Append(record));
  memory_bytes_ += segment.tail.size() - buffered;
  segment.evictable |= IsEvictable(record);
  mid_episode_ = IsTick(record);
}

bool Spool::MakeRoom(const Tick& tick, std::size_t bytes) {
  const auto over = [&] { return waiting_.bytes + bytes > LimitFor(tick, limits_.bytes); };
  const auto over_memory = [&] {
    return !disk_.ok() && memory_bytes_ + bytes > LimitFor(tick, limits_.memory_bytes);
  };
  const auto fits = [&] { return !over() && !over_memory(); };
  if (tick.control != Control::kHuman) return fits();
  for (std::size_t i = in_flight_ ? 1 : 0; i < segments_.size() && !fits(); ++i) {
    if (segments_[i].evictable && (over() || !segments_[i].tail.empty())) Evict(segments_[i]);
  }
  return fits();
}

// Rewrites a segment with only its corrections and episode ends. Its last record also stays if
// another segment follows, so that the next file need not be rewritten to state the gap.
void Spool::Evict(Segment& segment) {
  absl::StatusOr<std::vector<Record>> records = ReadWaiting(segment);
  if (!records.ok()) return;
  const bool newest = &segment == &segments_.back();
  Segment kept = {.number = segment.number, .settled = segment.settled};
  std::int64_t dropped = 0;
  for (Record& record : *records) {
    if (IsEvictable(record) && (newest || &record != &records->back())) {
      dropped += 1 + DroppedBefore(record);
    } else {
      DroppedBefore(record) += std::exchange(dropped, 0);
      kept.Append(record);
    }
  }
  if (segment.written > 0) {
    if (!WriteFile(FileOf(segment), kept.tail).ok()) return;
    kept.written = std::exchange(kept.tail, {}).size();
    kept.tail_records = 0;
  }
  dropped_ += dropped;
  waiting_.Add(segment.waiting, -1);
  waiting_.Add(kept.waiting);
  memory_bytes_ = memory_bytes_ - segment.tail.size() + kept.tail.size();
  CountLost(segment.waiting.ticks - kept.waiting.ticks, false);
  std::swap(segment, kept);
}

void Spool::CountLost(std::int64_t ticks, bool corrections) {
  lost_ticks_ += ticks;
  bool& warned = corrections ? warned_of_corrections_ : warned_of_ticks_;
  if (ticks == 0 || std::exchange(warned, true)) return;
  notify_(corrections ? "the backlog is full of corrections, so new corrections are dropped too"
                      : "the backlog is full, so ticks are being dropped (takeover ticks last)");
}

void Spool::Write() {
  const auto now = std::chrono::steady_clock::now();
  if (!disk_.ok() && now < retry_at_) return;
  const bool was_ok = std::exchange(disk_, WriteTails()).ok();
  retry_at_ = now + limits_.retry;
  if (was_ok && !disk_.ok()) notify_(counts().problem);
  if (!was_ok && disk_.ok()) notify_("the spool is being written again");
}

absl::Status Spool::WriteTails() {
  if (path_.empty()) return Invalid("this user has no home folder");
  if (std::error_code ignored; !disk_.ok() && !std::filesystem::exists(path_, ignored)) {
    folder_.reset();
  }
  if (!folder_) {
    NUDGE_ASSIGN_OR_RETURN(SpoolFolder folder, SpoolFolder::Create(path_, label_));
    folder_.emplace(std::move(folder));
  } else if (relabel_) {
    NUDGE_RETURN_IF_ERROR(folder_->Relabel(label_));
  }
  relabel_ = false;
  std::size_t first = segments_.size();
  while (first > 0 && !segments_[first - 1].tail.empty()) --first;
  for (; first < segments_.size(); ++first) {
    Segment& segment = segments_[first];
    NUDGE_RETURN_IF_ERROR(WriteAt(FileOf(segment), segment.written, segment.tail));
    segment.written += segment.tail.size();
    memory_bytes_ -= segment.tail.size();
    std::string().swap(segment.tail);
    segment.tail_records = 0;
    segment.unsynced = true;
  }
  return absl::OkStatus();
}

std::vector<std::filesystem::path> Spool::TakeUnsynced() {
  std::vector<std::filesystem::path> paths;
  for (Segment& segment : segments_) {
    if (std::exchange(segment.unsynced, false)) paths.push_back(FileOf(segment));
  }
  if (!paths.empty()) paths.insert(paths.end(), {path_, path_.parent_path()});
  return paths;
}

absl::StatusOr<std::vector<Record>> Spool::ReadWaiting(const Segment& segment) const {
  std::string bytes;
  if (segment.acknowledged < segment.written) {
    NUDGE_ASSIGN_OR_RETURN(bytes, ReadAt(FileOf(segment), segment.acknowledged,
                                         segment.written - segment.acknowledged));
  }
  bytes.append(segment.tail, std::max(segment.acknowledged, segment.written) - segment.written);
  return DecodeSpooled(bytes);
}

absl::StatusOr<std::vector<Record>> Spool::Peek() {
  if (waiting_.records == 0) return std::vector<Record>();
  const Segment& oldest = segments_.front();
  NUDGE_ASSIGN_OR_RETURN(std::vector<Record> records, ReadWaiting(oldest));
  in_flight_ =
      InFlight{.end = oldest.written + oldest.tail.size(),
               .settled = segments_.size() > 1 ? segments_[1].settled : appended_,
               .totals = oldest.waiting,
               .unreadable_ticks = oldest.waiting.ticks - std::ranges::count_if(records, IsTick)};
  return records;
}

void Spool::Acknowledge() {
  if (!in_flight_) return;
  const InFlight sent = *std::exchange(in_flight_, std::nullopt);
  Segment& oldest = segments_.front();
  oldest.acknowledged = sent.end;
  oldest.settled = sent.settled;
  oldest.waiting.Add(sent.totals, -1);
  waiting_.Add(sent.totals, -1);
  if (sent.unreadable_ticks > 0) {
    notify_(absl::StrCat(sent.unreadable_ticks, " ticks were damaged or deleted in ",
                         FileOf(oldest).string()));
  }
  if (waiting_.records == 0) warned_of_ticks_ = warned_of_corrections_ = false;
  // An open episode's last tick stays, so that after a crash a later robot can end that episode.
  if (oldest.waiting.records > 0 || (segments_.size() == 1 && mid_episode_)) return;
  std::error_code ignored;
  if (folder_) std::filesystem::remove(FileOf(oldest), ignored);
  memory_bytes_ -= oldest.tail.size();
  segments_.pop_front();
}

void Spool::SetOrigin(const std::string& origin) {
  relabel_ |= std::exchange(label_.origin, origin) != origin;
}

Spool::Counts Spool::counts() const {
  Counts counts = {.appended = appended_,
                   .settled = waiting_.records == 0 ? appended_ : segments_.front().settled,
                   .waiting = waiting_.records,
                   .lost_ticks = lost_ticks_,
                   .bytes = waiting_.bytes};
  for (auto segment = segments_.rbegin(); segment != segments_.rend() && !segment->tail.empty();
       ++segment) {
    counts.unwritten += std::min(segment->tail_records, segment->waiting.records);
  }
  if (!disk_.ok()) {
    counts.problem = absl::StrCat("ticks wait in memory only, where a crash would lose them (",
                                  disk_.message(), "); repair that disk, or set NUDGE_SPOOL");
  }
  return counts;
}

}  // namespace nudge
