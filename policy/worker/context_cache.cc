#include "policy/worker/context_cache.h"

#include <algorithm>

#include "domain/checksum.h"

namespace nudge {

std::string KeyOf(const Observation& observation, const std::string& instruction) {
  Checksum checksum;
  checksum.Add(instruction).Add(observation.state);
  for (const auto& [camera, jpeg] : observation.images) checksum.Add(camera).Add(jpeg);
  for (const Observation& earlier : observation.history) checksum.Add(KeyOf(earlier, ""));
  return checksum.Finish();
}

std::uint64_t ContextCache::Add(std::string key, HostedPolicy::Encoded encoded) {
  if (std::ssize(entries_) == size_) {
    entries_.erase(
        std::ranges::min_element(entries_, {}, [](const auto& e) { return e.second.used; }));
  }
  ++clock_;
  entries_[clock_] = {std::move(key), std::move(encoded), clock_};
  return clock_;
}

std::optional<std::uint64_t> ContextCache::HandleOf(const std::string& key) const {
  const auto found =
      std::ranges::find_if(entries_, [&](const auto& e) { return e.second.key == key; });
  return key.empty() || found == entries_.end() ? std::nullopt : std::optional(found->first);
}

absl::StatusOr<const HostedPolicy::Encoded*> ContextCache::Find(std::uint64_t handle) {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) {
    return absl::NotFoundError(
        "an encoded observation was evicted from the worker's cache; raise its --cache-size");
  }
  found->second.used = ++clock_;
  return &found->second.encoded;
}

}  // namespace nudge
