#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <future>

namespace nudge {

// Makes the calling thread, for the rest of its life, give way to those that store and acknowledge
// ticks. It keeps a share of a busy machine, since people wait for what it learns.
inline void YieldToIngest() {
  constexpr int kNicer = 5;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNicer);
}

// Blocks until `work` is done at that priority. It gets a thread of its own, since a priority
// cannot be raised again.
template <typename Work>
auto InBackground(Work work) {
  return std::async(std::launch::async,
                    [&] {
                      YieldToIngest();
                      return work();
                    })
      .get();
}

}  // namespace nudge
