#pragma once

#include <array>
#include <atomic>

namespace nudge {

// Passes the newest value from one thread to one other, such as action rows to a servo loop.
// No call waits, locks or allocates, so neither side can delay the other. A value that is
// replaced before it is read is skipped.
//
// This is a triple buffer: each side owns one copy of the value, and swaps it with the third.
template <typename T>
class Handoff {
 public:
  // Give `initial` its full size, so that filling a draft never allocates.
  explicit Handoff(const T& initial) : slots_{{{initial}, {initial}, {initial}}} {}

  // The writer fills all of the draft, which holds some old value, and then publishes it.
  T& draft() { return slots_[writing_].value; }
  void Publish() {
    writing_ = between_.exchange(writing_ | kFresh, std::memory_order_acq_rel) & ~kFresh;
  }

  // The reader's value changes only in Update, which says whether it did.
  const T& latest() const { return slots_[reading_].value; }
  bool Update() {
    if ((between_.load(std::memory_order_relaxed) & kFresh) == 0) return false;
    reading_ = between_.exchange(reading_, std::memory_order_acq_rel) & ~kFresh;
    return true;
  }

 private:
  static constexpr int kCacheLine = 64;
  static constexpr unsigned kFresh = 4;
  static_assert(std::atomic<unsigned>::is_always_lock_free);

  struct alignas(kCacheLine) Slot {
    T value;
  };

  std::array<Slot, 3> slots_;
  alignas(kCacheLine) unsigned writing_ = 0;
  alignas(kCacheLine) std::atomic<unsigned> between_ = 1;
  alignas(kCacheLine) unsigned reading_ = 2;
};

}  // namespace nudge
