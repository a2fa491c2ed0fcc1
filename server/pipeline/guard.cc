#include "server/pipeline/guard.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "domain/padding_noise.h"
#include "inversion/sampler.h"
#include "server/pipeline/observations.h"

namespace nudge {
namespace {

constexpr int kWindows = 128;

// For a policy with cameras, each window costs GPU time. The check therefore starts with a few
// windows, and goes on to more only if one of those has a large error.
constexpr int kWindowsWithImages = 40;
constexpr int kFewWindows = 8;

// A chunk has a large ("wild") error if its MSE in scaled units is above both kWildError and
// kWildRatio times the MSE of zero noise. kWildShare is the share of such chunks that is tolerated.
constexpr float kWildError = 4;
constexpr float kWildRatio = 10;
constexpr float kWildShare = 0.05f;

// Errors are capped at this value, so that their sums stay finite.
constexpr float kWorstError = 1e12f;

// The mean squared error over the rows that were recorded.
float ErrorOf(const Eigen::RowVectorXf& miss, const NoiseTarget& target, const PolicySpec& spec) {
  const Eigen::Map<const Matrix> rows(miss.data(), target.rows, spec.noise_width);
  const float error = rows.leftCols(spec.action_size()).cwiseAbs2().mean();
  return error < kWorstError ? error : kWorstError;
}

std::string DescribeWild(const std::multiset<std::int64_t>& wild, std::int64_t checked) {
  const float allowed = std::max<float>(kWildShare * checked, checked >= kFewWindows ? 1 : 0);
  if (wild.size() <= allowed) return "";
  constexpr std::size_t kNamed = 3;
  std::set<std::int64_t> episodes(wild.begin(), wild.end());
  while (episodes.size() > kNamed) episodes.erase(episodes.begin());
  return absl::StrCat("the newest actor is withheld: its error is very large on ", wild.size(),
                      " of ", checked, " held-out corrections, as in episode ",
                      absl::StrJoin(episodes, " and episode "),
                      "; discard an episode whose corrections were wrong, or give more");
}

}  // namespace

absl::Status Guard::Prepare() {
  const int most = policy_.spec().cameras.empty() ? kWindows : kWindowsWithImages;
  NUDGE_ASSIGN_OR_RETURN(waiting_, database_.Read([&](storage::Connection& sql) {
    return storage::NewestHeldOut(sql, task_.id, most);
  }));
  std::erase_if(references_, [this](const auto& known) {
    return std::ranges::none_of(waiting_,
                                [&](const auto& held) { return held.second.id == known.first; });
  });
  return NextBatch();
}

absl::Status Guard::NextBatch() {
  const std::size_t at_once = policy_.bundle().runtime == "worker" ? kFewWindows : kWindows;
  const auto part = std::span(waiting_).first(std::min(waiting_.size(), at_once));
  auto batch = Encode(part);
  waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(part));
  batch_ = Batch();
  if (FailsOnThisInput(batch.status())) return absl::OkStatus();  // such as a damaged image
  NUDGE_ASSIGN_OR_RETURN(batch_, std::move(batch));
  return absl::OkStatus();
}

absl::StatusOr<Guard::Batch> Guard::Encode(
    std::span<const std::pair<storage::EpisodeId, NoiseTarget>> stored) {
  const PolicySpec& spec = policy_.spec();
  Batch batch;
  std::vector<Observation> observations;
  NUDGE_RETURN_IF_ERROR(database_.Read([&](storage::Connection& sql) -> absl::Status {
    for (const auto& [episode, target] : stored) {
      NUDGE_ASSIGN_OR_RETURN(const auto ticks, storage::ReadTicks(sql, episode, target.tick, 1));
      if (ticks.empty() || ticks[0].index != target.tick) continue;
      NUDGE_ASSIGN_OR_RETURN(auto observation, ReadObservation(sql, episode, ticks[0], spec));
      if (!observation) continue;
      observations.push_back(*std::move(observation));
      batch.targets.push_back(target);
    }
    return absl::OkStatus();
  }));
  if (observations.empty()) return batch;
  NUDGE_ASSIGN_OR_RETURN(batch.field, policy_.Field(observations, task_.instruction));

  std::vector<int> contexts;  // twice each: for its target's noise, and for zero noise
  std::vector<float> noise;
  const std::vector<float> zero = ZeroNoise(spec);
  for (int i = 0; i < std::ssize(batch.targets); ++i) {
    const NoiseTarget& target = batch.targets[i];
    if (references_.contains(target.id)) continue;
    contexts.insert(contexts.end(), 2, i);
    noise.insert(noise.end(), target.noise.begin(), target.noise.end());
    noise.insert(noise.end(), zero.begin(), zero.end());
  }
  NUDGE_ASSIGN_OR_RETURN(
      const Matrix chunks,
      Decode(policy_.bundle().sampler, *batch.field, contexts,
             Eigen::Map<const Matrix>(noise.data(), std::ssize(contexts), spec.noise_size())));
  for (Eigen::Index row = 0; row < chunks.rows(); row += 2) {
    const NoiseTarget& target = batch.targets[contexts[row]];
    references_[target.id] = {{chunks.row(row).begin(), chunks.row(row).end()},
                              ErrorOf(chunks.row(row + 1) - chunks.row(row), target, spec)};
  }
  return batch;
}

absl::StatusOr<std::vector<float>> Guard::Errors(const Actor& actor) const {
  const PolicySpec& spec = policy_.spec();
  const auto count = std::ssize(batch_.targets);
  std::vector<float> features, errors;
  if (count == 0) return errors;
  for (const NoiseTarget& target : batch_.targets) {
    features.insert(features.end(), target.features.begin(), target.features.end());
  }
  NUDGE_ASSIGN_OR_RETURN(const auto mean, actor.Mean(features));
  const auto chunks = Decode(policy_.bundle().sampler, *batch_.field, AllRows(count),
                             Eigen::Map<const Matrix>(mean.data(), count, spec.noise_size()));
  if (FailsOnThisInput(chunks.status())) return errors;
  NUDGE_RETURN_IF_ERROR(chunks.status());
  for (const NoiseTarget& target : batch_.targets) {
    const Eigen::Map<const Matrix> wanted(references_.at(target.id).chunk.data(), 1,
                                          spec.noise_size());
    errors.push_back(ErrorOf(chunks->row(std::ssize(errors)) - wanted, target, spec));
  }
  return errors;
}

absl::StatusOr<Guard::Finding> Guard::Check(const Actor& actor) {
  Fit fit;
  std::multiset<std::int64_t> wild;
  while (true) {
    NUDGE_ASSIGN_OR_RETURN(const std::vector<float> errors, Errors(actor));
    for (std::size_t i = 0; i < errors.size(); ++i) {
      const NoiseTarget& target = batch_.targets[i];
      const float frozen = references_.at(target.id).frozen_error;
      if (errors[i] > std::max(kWildError, kWildRatio * frozen)) wild.insert(target.episode);
      ++fit.held_out;
      fit.error += (errors[i] - fit.error) / static_cast<double>(fit.held_out);
      fit.frozen_error += (frozen - fit.frozen_error) / static_cast<double>(fit.held_out);
    }
    const bool enough = !policy_.spec().cameras.empty() && fit.held_out > 0 && wild.empty();
    if (waiting_.empty() || enough) break;
    NUDGE_RETURN_IF_ERROR(NextBatch());
  }
  batch_ = {};
  return Finding{fit, DescribeWild(wild, fit.held_out)};
}

}  // namespace nudge
