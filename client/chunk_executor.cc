#include "client/chunk_executor.h"

#include <algorithm>

#include "client/robot.h"
#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {

ChunkExecutor::ChunkExecutor(const PolicySpec& policy, Delay delay)
    : width_(policy.action_size()),
      horizon_(policy.chunk_rows()),
      execute_(policy.execute),
      delay_(delay) {
  if (delay.ticks < 0 || delay.ticks > horizon_ / 2) {
    throw Error(Invalid("the delay must be from 0 to ", horizon_ / 2,
                        " ticks, which is half the policy's horizon, not ", delay.ticks));
  }
}

ChunkExecutor::ChunkExecutor(const Robot& robot, Delay delay)
    : ChunkExecutor(robot.bundle().spec, delay) {
  episodes_begun_ = robot.episodes_begun();
}

int ChunkExecutor::delay() const {
  return delay_.estimate ? std::max(delay_.ticks, std::ranges::max(recent_waits_)) : delay_.ticks;
}

std::optional<ChunkExecutor::Request> ChunkExecutor::BeginTick(Control control) {
  DropIfEpisodeChanged();
  if (control != Control::kPolicy) {
    Drop();
    return std::nullopt;
  }
  SwitchIfDue();
  if (next_ != Next::kNone || stop_ - row_ > delay()) return std::nullopt;
  committed_ = chunk_.empty() ? 0 : std::min(delay(), horizon_ - row_);
  stop_ = row_ + committed_;
  next_ = Next::kAwaited;
  waited_ = 0;
  return Request{++last_request_,
                 {chunk_.begin() + row_ * width_, chunk_.begin() + stop_ * width_}};
}

bool ChunkExecutor::Accept(const Request& request, std::span<const float> chunk, bool blend) {
  DropIfEpisodeChanged();
  if (next_ != Next::kAwaited || request.id != last_request_) return false;
  next_ = Next::kNone;  // if the chunk is refused, the next tick asks again
  OrThrow(CheckValues("the chunk", chunk, horizon_ * width_));
  next_chunk_.assign(chunk.begin(), chunk.end());
  next_ = Next::kReady;
  recent_waits_[accepted_++ % recent_waits_.size()] = waited_;
  for (int i = 0; blend && i < committed_ * width_; ++i) {
    const int column = i % width_;
    const int row = i / width_;
    const float shift =
        chunk_[(stop_ - 1) * width_ + column] - chunk[(committed_ - 1) * width_ + column];
    next_chunk_[committed_ * width_ + i] += shift * (committed_ - row) / (committed_ + 1);
  }
  return true;
}

std::optional<std::span<const float>> ChunkExecutor::NextAction() {
  DropIfEpisodeChanged();
  SwitchIfDue();
  waited_ = std::min(waited_ + 1, horizon_ / 2);
  started_chunk_ = std::exchange(unstarted_, false);
  if (row_ == stop_) return std::nullopt;
  return std::span(chunk_).subspan(row_++ * width_, width_);
}

void ChunkExecutor::SwitchIfDue() {
  if (next_ != Next::kReady || row_ < stop_) return;
  chunk_.swap(next_chunk_);
  row_ = committed_;
  stop_ = std::min(row_ + execute_, horizon_);
  next_ = Next::kNone;
  unstarted_ = true;
}

void ChunkExecutor::DropIfEpisodeChanged() {
  if (episodes_begun_ == nullptr) return;
  const std::int64_t episode = *episodes_begun_;
  if (std::exchange(episode_, episode) != episode) Drop();
}

void ChunkExecutor::Drop() {
  chunk_.clear();
  row_ = stop_ = 0;
  unstarted_ = false;
  next_ = Next::kNone;
}

}  // namespace nudge
