#pragma once

#include <cstdint>
#include <filesystem>
#include <ostream>

namespace nudge::sim {

inline constexpr const char* kDemoTask = "pick-and-place";
inline constexpr int kEvaluationEpisodes = 50;

struct DemoOptions {
  std::filesystem::path policy;
  std::filesystem::path output;  // gets a new folder for this run
  std::uint32_t seed = 1;
};

// All success rates are measured without an operator, on the same layouts, which training never
// saw.
struct DemoResult {
  double base = 0;
  double zero_noise = 0;
  double sft = 0;
  double final = 0;
  std::int64_t sft_human_ticks = 0;
  std::int64_t human_ticks = 0;
  std::int64_t episodes = 0;
  std::filesystem::path data;
  std::filesystem::path actor;
};

// Starts a server, and lets two robots work under the scripted operator: first in a session that
// learns from corrections alone, then in one that adds Q-learning. Throws Error.
DemoResult RunDemo(const DemoOptions& options, std::ostream& progress);

}  // namespace nudge::sim
