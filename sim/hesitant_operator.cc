#include "sim/hesitant_operator.h"

#include <utility>

namespace nudge::sim {
namespace {

constexpr int kShortestLeadIn = 5, kLongestLeadIn = 15, kLongestTap = 3;  // In ticks.
constexpr int kTicksBetweenTaps = 30;                                     // On average.
constexpr int kMinute = 60 * kControlHz;

}  // namespace

HesitantOperator::HesitantOperator(std::uint64_t seed)
    : operator_(seed), random_(seed + 1), forgetful_(random_() % 10 == 0) {}

std::optional<std::vector<float>> HesitantOperator::Watch(const Scene& scene, float grip) {
  if (pause_left_ == 0) {
    auto correction = operator_.Watch(scene);
    const bool was_correcting = std::exchange(correcting_, correction.has_value());
    if (correcting_ && !was_correcting) {
      pause_left_ = std::uniform_int_distribution(kShortestLeadIn, kLongestLeadIn)(random_);
    } else if (!correcting_ && was_correcting && std::exchange(forgetful_, false)) {
      pause_left_ = kMinute;
    } else if (!correcting_ && !down_ && random_() % kTicksBetweenTaps == 0) {
      pause_left_ = std::uniform_int_distribution(1, kLongestTap)(random_);
    } else {
      down_ = correcting_;
      return correction;
    }
  }
  down_ = true;
  --pause_left_;
  ++still_ticks_;
  return std::vector<float>{0, 0, 0, grip};
}

}  // namespace nudge::sim
