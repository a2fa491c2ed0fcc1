// The rules for what may be stored. The client applies them first, so that a mistake is reported
// at the call that made it; the server applies them again, because any program can connect.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "domain/policy_spec.h"
#include "domain/tick.h"

namespace nudge {

inline constexpr std::size_t kMaxNameBytes = 200;
inline constexpr std::size_t kMaxInstructionBytes = 4000;
inline constexpr std::size_t kMaxImageBytes = 2 << 20;
inline constexpr std::size_t kMaxPreviewBytes = 12'000;
inline constexpr std::size_t kMaxPreviews = 16;              // on one tick
inline constexpr std::int64_t kMaxEpisodeTicks = 1'000'000;  // nine hours at 30 Hz
inline constexpr float kMaxMagnitude = 1e9f;                 // its square still fits a float

// Names and instructions are one line of UTF-8, so they are safe in a log or a terminal.
absl::Status CheckName(const std::string& what, const std::string& name);
absl::Status CheckInstruction(const std::string& instruction);

absl::Status CheckValues(const std::string& what, std::span<const float> values, int size);

// The state, and exactly one image from each of the policy's cameras.
absl::Status CheckObservation(const Observation& observation, const PolicySpec& policy);

absl::Status CheckRecord(const Record& record, const PolicySpec& policy);

// The same for a tick, except that its episode id is not checked.
absl::Status CheckTick(const Tick& tick, const PolicySpec& policy);

// A loop's rate may differ from the policy's by this factor. Beyond it, the same rows of actions
// would describe a different motion.
inline constexpr double kRateTolerance = 1.5;

absl::Status CheckRate(double hz, const PolicySpec& policy);

// Watches a loop's rate, so that its operator can be warned. It judges the median of every few
// intervals, which a pause for a replan does not move.
class RateCheck {
 public:
  absl::Status Add(const Tick& tick, const PolicySpec& policy);

 private:
  std::string episode_;
  std::int64_t last_index_ = 0;
  std::int64_t last_ns_ = 0;
  std::vector<double> seconds_;
};

}  // namespace nudge
