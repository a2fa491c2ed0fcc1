#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <future>

namespace nudge {

// Permanently lowers the calling thread's priority below that of the threads that store and
// acknowledge ticks. The change is small, so that learning still progresses on a busy computer.
inline void YieldToIngest() {
  constexpr int kNicer = 5;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNicer);
}

// Runs `work` at that lower priority and waits for it. It needs a thread of its own, since an
// unprivileged thread cannot raise its priority again.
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
