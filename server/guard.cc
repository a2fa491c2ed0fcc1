#include "server/guard.h"

#include <cmath>

#include "storage/targets.h"

namespace nudge {
namespace {

// A policy with cameras costs a GPU's time for each.
constexpr int kWindows = 128;
constexpr int kWindowsWithImages = 8;

// A chunk is wild if its MSE in scaled units is over the first, and the second times zero noise's.
constexpr float kWildError = 4;
constexpr float kWildRatio = 10;
constexpr float kWildShare = 0.05f;

struct HeldOut {
  std::vector<Observation> observations;
  std::vector<float> features;
  std::vector<std::vector<Tick>> windows;
};

absl::StatusOr<HeldOut> ReadHeldOut(storage::Connection& sql, const Task& task, int count) {
  NUDGE_ASSIGN_OR_RETURN(const auto targets, storage::NewestHeldOut(sql, task.id, count));
  HeldOut held;
  for (const auto& [episode, target] : targets) {
    NUDGE_ASSIGN_OR_RETURN(auto ticks, storage::ReadTicks(sql, episode, target.tick, target.rows));
    NUDGE_ASSIGN_OR_RETURN(auto images, storage::ReadImages(sql, episode, target.tick));
    held.observations.push_back({ticks.at(0).observation.state, std::move(images)});
    held.features.insert(held.features.end(), target.features.begin(), target.features.end());
    held.windows.push_back(std::move(ticks));
  }
  return held;
}

// As Policy::Decode, but a chunk that overflows is infinite and fails no other.
absl::StatusOr<std::vector<float>> DecodeEach(const Policy& policy,
                                              std::span<const Observation> observations,
                                              std::span<const float> noise,
                                              const std::string& instruction) {
  auto whole = policy.Decode(observations, noise, instruction);
  if (!absl::IsOutOfRange(whole.status())) return whole;
  if (observations.size() == 1) return std::vector(policy.spec().chunk_size(), INFINITY);
  const std::size_t half = observations.size() / 2;
  const std::size_t values = half * policy.spec().noise_size();
  NUDGE_ASSIGN_OR_RETURN(
      auto first, DecodeEach(policy, observations.first(half), noise.first(values), instruction));
  NUDGE_ASSIGN_OR_RETURN(const auto second, DecodeEach(policy, observations.subspan(half),
                                                       noise.subspan(values), instruction));
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Each window's MSE in scaled units.
absl::StatusOr<std::vector<float>> Errors(const Policy& policy, const Task& task,
                                          const HeldOut& held, std::span<const float> noise) {
  NUDGE_ASSIGN_OR_RETURN(const auto decoded,
                         DecodeEach(policy, held.observations, noise, task.instruction));
  const std::vector<float>& scale = policy.bundle().coding.scale;
  std::vector<float> errors;
  for (const std::vector<Tick>& window : held.windows) {
    const float* action = &decoded[errors.size() * policy.spec().chunk_size()];
    float sum = 0;
    for (const Tick& tick : window) {
      for (std::size_t i = 0; i < scale.size(); ++i) {
        sum += std::pow((*action++ - tick.action[i]) / scale[i], 2.f);
      }
    }
    errors.push_back(sum / static_cast<float>(window.size() * scale.size()));
  }
  return errors;
}

}  // namespace

absl::StatusOr<bool> DecodesWildly(storage::Database& database, const Task& task,
                                   const Policy& policy, const Actor& actor) {
  const int count = policy.spec().cameras.empty() ? kWindows : kWindowsWithImages;
  NUDGE_ASSIGN_OR_RETURN(const HeldOut held, database.Read([&](storage::Connection& sql) {
    return ReadHeldOut(sql, task, count);
  }));
  if (held.windows.empty()) return false;
  NUDGE_ASSIGN_OR_RETURN(const auto noise, actor.Mean(held.features));
  NUDGE_ASSIGN_OR_RETURN(const auto errors, Errors(policy, task, held, noise));
  if (std::ranges::max(errors) <= kWildError) return false;
  NUDGE_ASSIGN_OR_RETURN(const auto zero,
                         Errors(policy, task, held, std::vector(noise.size(), 0.f)));
  float wild = 0;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] > std::max(kWildError, kWildRatio * zero[i])) ++wild;
  }
  return wild > kWildShare * static_cast<float>(errors.size());
}

}  // namespace nudge
