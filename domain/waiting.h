#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

namespace nudge {

using Seconds = std::chrono::duration<double>;

// Called ten times a second, on the caller's thread, while a call blocks. Throw from it to give
// up; that is how Ctrl-C reaches a Python program.
using WaitHook = std::function<void()>;

// When data last moved on the link that a call is waiting for.
using LastProgress = std::function<std::chrono::steady_clock::time_point()>;

// Calls `wait(slice)` until it returns true or `timeout` has passed, and says which. Any progress
// starts the timeout again.
template <typename Wait>
bool WaitInSlices(Seconds timeout, const WaitHook& hook, Wait wait,
                  const LastProgress& progress = {}) {
  constexpr Seconds kSlice(0.1);
  const auto start = std::chrono::steady_clock::now();
  const auto left = [&]() -> Seconds {
    const auto since = progress ? std::max(start, progress()) : start;
    return timeout - (std::chrono::steady_clock::now() - since);
  };
  while (true) {
    if (wait(std::clamp(left(), Seconds(0), kSlice))) return true;
    if (left() <= Seconds(0)) return false;
    if (hook) hook();
  }
}

}  // namespace nudge
