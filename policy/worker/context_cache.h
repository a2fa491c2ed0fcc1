#pragma once

#include <map>
#include <optional>
#include <string>

#include "policy/worker/service.h"

namespace nudge {

// A cache key, which is equal for two calls only if they give the policy the same input.
std::string KeyOf(const Observation& observation, const std::string& instruction);

// A worker's encoded observations. It drops the least recently used when it is full.
class ContextCache {
 public:
  explicit ContextCache(int size) : size_(size) {}

  // Gives a new handle. An empty key is never found again.
  std::uint64_t Add(std::string key, HostedPolicy::Encoded encoded);
  std::optional<std::uint64_t> HandleOf(const std::string& key) const;

  // Call it when the policy has failed on this entry, so that a later request encodes it again.
  void Distrust(std::uint64_t handle) { entries_.at(handle).key.clear(); }

  // The pointer lasts until the next Add.
  absl::StatusOr<const HostedPolicy::Encoded*> Find(std::uint64_t handle);

 private:
  struct Entry {
    std::string key;
    HostedPolicy::Encoded encoded;
    std::uint64_t used = 0;
  };

  int size_;
  std::uint64_t clock_ = 0;
  std::map<std::uint64_t, Entry> entries_;
};

}  // namespace nudge
