#include "client/chunk_executor.h"

#include "domain/validation.h"

namespace nudge {

std::optional<ChunkExecutor::Request> ChunkExecutor::BeginTick(Control control) {
  if (control != Control::kPolicy) Drop();
  if (control != Control::kPolicy || rows_left_ > 0 || awaiting_) return std::nullopt;
  awaiting_ = true;
  return Request{++last_request_};
}

bool ChunkExecutor::Accept(Request request, std::span<const float> chunk) {
  if (!awaiting_ || request.id != last_request_) return false;
  awaiting_ = false;  // also if the chunk is refused, so that the next tick asks again
  OrThrow(CheckValues("the chunk", chunk, horizon_ * width_));
  chunk_.assign(chunk.begin(), chunk.end());
  rows_left_ = execute_;
  return true;
}

std::optional<std::span<const float>> ChunkExecutor::NextAction() {
  if (rows_left_ == 0) return std::nullopt;
  return std::span(chunk_).subspan((execute_ - rows_left_--) * width_, width_);
}

void ChunkExecutor::Drop() {
  rows_left_ = 0;
  awaiting_ = false;
}

}  // namespace nudge
