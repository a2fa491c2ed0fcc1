#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "domain/tick.h"

namespace nudge {

// What a server has acknowledged to this robot, so that one restored from a backup can be asked
// what it lacks; and which ticks are known to be lost, so that each is counted once.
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
