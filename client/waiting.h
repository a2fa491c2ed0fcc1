#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

namespace nudge {

using Seconds = std::chrono::duration<double>;

// Called ten times a second, on the caller's thread, while a call blocks. Throw from it to give
// up; that is how Ctrl-C reaches a Python program.
using WaitHook = std::function<void()>;

// Calls `wait(slice)` until it returns true or `timeout` has passed, and says which.
template <typename Wait>
bool WaitInSlices(Seconds timeout, const WaitHook& hook, Wait wait) {
  constexpr Seconds kSlice(0.1);
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const Seconds left = timeout - (std::chrono::steady_clock::now() - start);
    if (wait(std::clamp(left, Seconds(0), kSlice))) return true;
    if (left <= kSlice) return false;
    if (hook) hook();
  }
}

}  // namespace nudge
