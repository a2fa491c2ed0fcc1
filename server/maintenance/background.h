#pragma once

#include <sys/resource.h>
#include <unistd.h>

namespace nudge {

// Makes the calling thread, for the rest of its life, give way to those that store and acknowledge
// ticks. It keeps a share of a busy machine, since people wait for what it learns.
inline void YieldToIngest() {
  constexpr int kNicer = 5;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNicer);
}

}  // namespace nudge
