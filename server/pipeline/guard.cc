#include "server/pipeline/guard.h"

#include <cmath>
#include <set>

#include "absl/strings/str_join.h"
#include "domain/padding_noise.h"
#include "inversion/sampler.h"
#include "server/pipeline/observations.h"
#include "storage/targets.h"

namespace nudge {
namespace {

constexpr int kWindows = 128;

// A policy with cameras costs a GPU's time for each window. So it is checked on a few, and on more
// only if one of those is wild.
constexpr int kWindowsWithImages = 40;
constexpr int kFewWindows = 8;

// A chunk is wild if its MSE in scaled units is over the first, and the second times zero noise's.
constexpr float kWildError = 4;
constexpr float kWildRatio = 10;
constexpr float kWildShare = 0.05f;

struct HeldOut {
  std::int64_t episode = 0;  // its number
  Observation observation;
  NoiseTarget target;
};

using StoredTargets = std::span<const std::pair<storage::EpisodeId, NoiseTarget>>;

absl::StatusOr<std::vector<HeldOut>> ReadHeldOut(storage::Connection& sql, StoredTargets targets,
                                                 const PolicySpec& policy) {
  std::vector<HeldOut> held;
  for (const auto& [episode, target] : targets) {
    NUDGE_ASSIGN_OR_RETURN(const auto ticks, storage::ReadTicks(sql, episode, target.tick, 1));
    if (ticks.empty() || ticks[0].index != target.tick) continue;
    NUDGE_ASSIGN_OR_RETURN(auto observation, ReadObservation(sql, episode, ticks[0], policy));
    if (!observation) continue;
    NUDGE_ASSIGN_OR_RETURN(const std::int64_t number, storage::NumberOf(sql, episode));
    held.push_back({number, *std::move(observation), target});
  }
  return held;
}

// The episode of each window that is wild. A correction is taken as the decode of its target, in
// which it is already resampled and has no joint that the policy cannot move.
absl::StatusOr<std::vector<std::int64_t>> FindWild(const Task& task, const Policy& policy,
                                                   const Actor& actor,
                                                   std::span<const HeldOut> held) {
  const PolicySpec& spec = policy.spec();
  std::vector<Observation> observations;
  std::vector<float> features, targets;
  for (const auto& [episode, observation, target] : held) {
    observations.push_back(observation);
    features.insert(features.end(), target.features.begin(), target.features.end());
    targets.insert(targets.end(), target.noise.begin(), target.noise.end());
  }
  NUDGE_ASSIGN_OR_RETURN(const auto field, policy.Field(observations, task.instruction));
  const auto decode = [&](const std::vector<float>& noise) {
    return Decode(policy.bundle().sampler, *field, AllRows(std::ssize(held)),
                  Eigen::Map<const Matrix>(noise.data(), std::ssize(held), spec.noise_size()));
  };
  NUDGE_ASSIGN_OR_RETURN(const Matrix wanted, decode(targets));
  const auto errors = [&](const std::vector<float>& noise) -> absl::StatusOr<std::vector<float>> {
    NUDGE_ASSIGN_OR_RETURN(Matrix misses, decode(noise));
    misses -= wanted;
    std::vector<float> each;
    for (Eigen::Index i = 0; i < misses.rows(); ++i) {
      const Eigen::Map<const Matrix> rows(misses.row(i).data(), held[i].target.rows,
                                          spec.noise_width);
      const float error = rows.leftCols(spec.action_size()).cwiseAbs2().mean();
      each.push_back(std::isnan(error) ? INFINITY : error);
    }
    return each;
  };
  NUDGE_ASSIGN_OR_RETURN(const auto mean, actor.Mean(features));
  NUDGE_ASSIGN_OR_RETURN(const auto own, errors(mean));
  std::vector<std::int64_t> wild;
  if (std::ranges::max(own) <= kWildError) return wild;
  NUDGE_ASSIGN_OR_RETURN(const auto zero, errors(ZeroNoise(spec, held.size())));
  for (std::size_t i = 0; i < held.size(); ++i) {
    if (own[i] > std::max(kWildError, kWildRatio * zero[i])) wild.push_back(held[i].episode);
  }
  return wild;
}

}  // namespace

absl::StatusOr<std::string> ReasonToWithhold(storage::Database& database, const Task& task,
                                             const Policy& policy, const Actor& actor) {
  const bool images = !policy.spec().cameras.empty();
  const std::size_t at_once = policy.bundle().runtime == "worker" ? kFewWindows : kWindows;
  NUDGE_ASSIGN_OR_RETURN(const auto targets, database.Read([&](storage::Connection& sql) {
    return storage::NewestHeldOut(sql, task.id, images ? kWindowsWithImages : kWindows);
  }));
  std::size_t checked = 0;
  std::multiset<std::int64_t> wild;
  for (StoredTargets left = targets; !left.empty() && !(images && checked > 0 && wild.empty());) {
    const StoredTargets part = left.first(std::min(left.size(), at_once));
    left = left.subspan(part.size());
    NUDGE_ASSIGN_OR_RETURN(const auto held, database.Read([&](storage::Connection& sql) {
      return ReadHeldOut(sql, part, policy.spec());
    }));
    if (held.empty()) continue;
    const auto found = FindWild(task, policy, actor, held);
    if (FailsOnThisInput(found.status())) continue;  // such as an image that was damaged since
    NUDGE_RETURN_IF_ERROR(found.status());
    checked += held.size();
    wild.insert(found->begin(), found->end());
  }
  const float allowed = std::max<float>(kWildShare * checked, checked >= kFewWindows ? 1 : 0);
  if (wild.size() <= allowed) return "";

  constexpr std::size_t kNamed = 3;
  std::set<std::int64_t> episodes(wild.begin(), wild.end());
  while (episodes.size() > kNamed) episodes.erase(episodes.begin());
  return absl::StrCat("the newest actor is withheld: it is far off on ", wild.size(), " of ",
                      checked, " held-out corrections, as in episode ",
                      absl::StrJoin(episodes, " and episode "),
                      "; discard an episode whose corrections were wrong, or give more");
}

}  // namespace nudge
