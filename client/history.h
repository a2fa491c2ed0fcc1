#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "domain/jpeg.h"
#include "domain/tick.h"

namespace nudge {

// The last few observations of an episode, for a policy that reads earlier ticks. Most are never
// used, so their frames are compressed only when Get is called.
class History {
 public:
  explicit History(int length) : length_(length) {}

  // Each of `frames` will be compressed into one of the observation's last images, in order.
  void Add(Observation observation, std::vector<Frame> frames = {});

  void Clear() { entries_.clear(); }

  // Oldest first, as Observation::history takes them. Throws Error if compression fails.
  std::vector<Observation> Get();

 private:
  struct Entry {
    Observation observation;
    std::vector<Frame> frames;
  };

  std::size_t length_;
  std::deque<Entry> entries_;
};

}  // namespace nudge
