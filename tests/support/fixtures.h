#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "domain/tick.h"
#include "policy/policy.h"

#define ASSERT_OK(expression) ASSERT_EQ(::nudge::test::StatusOf(expression), absl::OkStatus())

namespace nudge::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// What went wrong; empty if nothing did.
template <typename Result>
std::string Refusal(const Result& result) {
  return std::string(StatusOf(result).message());
}

class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  ~TempFolder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// A policy with a closed form. Its velocity is v = state − x in each of 4 rows of 2 actions, so
// ten Euler steps give
//
//   action = kKept · noise + (1 − kKept) · state
inline constexpr float kKept = 0.3486784401f;  // 0.9¹⁰
inline constexpr std::int64_t kTickNs = 100'000'000;

void WriteLinearBundle(const std::filesystem::path& folder, const std::string& name = "linear");
Policy LinearPolicy();

// Replaces the first `from` in a file.
void Edit(const std::filesystem::path& file, const std::string& from, const std::string& to);

// Ticks for the linear policy, one for each letter: 'R' a replan, 'p' a policy tick, 'h' a
// takeover tick, 'n' neither, and '_' a missing tick. Tick i has state and action {i, 0}.
std::vector<Tick> Ticks(const std::string& script,
                        const std::string& episode = std::string(kEpisodeIdLength, 'a'));

// Those ticks and then the episode's end.
std::vector<Record> Records(const std::string& script, Outcome outcome,
                            const std::string& episode = RandomEpisodeId());

}  // namespace nudge::test
