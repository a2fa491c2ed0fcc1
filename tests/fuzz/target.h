#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace nudge::fuzz {

// Changes some bytes at random, and keeps them within a size.
using MutateBytes = std::string (*)(std::string bytes, std::size_t limit);

// One way in for bytes that nudge does not trust.
struct Target {
  std::string_view name;

  // Inputs to start from, all of which `run` accepts.
  std::vector<std::string> (*seeds)();

  // Says why the input was refused, if it was. A find is a crash, a hang or a failed Require.
  absl::Status (*run)(std::string_view input);

  // For a format that changes to single bytes would seldom leave readable; may be null.
  std::string (*mutate)(std::string_view input, unsigned seed, MutateBytes mutate_bytes) = nullptr;
};

extern const Target kActorFile, kBundle, kSpoolFile, kTickStream;
inline constexpr std::array kTargets = {&kActorFile, &kBundle, &kSpoolFile, &kTickStream};

inline void Require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace nudge::fuzz
