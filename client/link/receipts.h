#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "domain/tick.h"

namespace nudge {

// Remembers what the server has acknowledged, so that the robot can find out what is missing from a
// server that was restored from a backup. It also tracks lost ticks, so that each is counted once.
class Receipts {
 public:
  static constexpr std::size_t kEpisodes = 1000;  // it forgets older ones

  struct Receipt {
    std::string episode;
    std::int64_t length = 0;
    bool ended = false;
  };

  void Acknowledged(const Record& record);

  // Oldest first.
  const std::deque<Receipt>& list() const { return list_; }

  // Marks the gap's ticks as lost, and returns how many were not already marked.
  std::int64_t MarkLost(const Gap& gap);

 private:
  std::deque<Receipt> list_;
  std::map<std::string, std::vector<bool>> lost_;
};

}  // namespace nudge
