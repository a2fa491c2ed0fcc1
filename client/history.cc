#include "client/history.h"

#include <utility>

#include "client/error.h"

namespace nudge {

void History::Add(Observation observation, std::vector<Frame> frames) {
  observation.history.clear();
  entries_.push_back({std::move(observation), std::move(frames)});
  if (entries_.size() > length_) entries_.pop_front();
}

std::vector<Observation> History::Get() {
  std::vector<Observation> observations;
  for (auto& [observation, frames] : entries_) {
    auto image = observation.images.end() - std::ssize(frames);
    for (const Frame& frame : frames) (image++)->jpeg = OrThrow(EncodeJpeg(frame.view()));
    frames.clear();
    observations.push_back(observation);
  }
  return observations;
}

}  // namespace nudge
