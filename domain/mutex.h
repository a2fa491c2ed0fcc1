// The standard mutex and its lock, with the annotations that let Clang check ABSL_GUARDED_BY.
#pragma once

#include <mutex>

#include "absl/base/thread_annotations.h"

namespace nudge {

class ABSL_LOCKABLE Mutex : public std::mutex {
 public:
  // For a function that Clang cannot see is called under the lock, such as a wait's predicate.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}
};

// Condition variables take it as they take a std::unique_lock.
class ABSL_SCOPED_LOCKABLE Lock : public std::unique_lock<std::mutex> {
 public:
  explicit Lock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : unique_lock(mutex) {}
  ~Lock() ABSL_UNLOCK_FUNCTION() = default;

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { unique_lock::lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { unique_lock::unlock(); }
};

}  // namespace nudge
