#include "server/decoding.h"

#include <cmath>

#include "domain/status_macros.h"

namespace nudge {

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

Decoder DecoderOf(const Policy& policy) {
  const PolicySpec& spec = policy.spec();
  if (policy.bundle().runtime != "mlp" || spec.noise_width != spec.action_size()) return {};
  return [&policy, &spec](std::span<const float> features, std::span<const float> noise) {
    // Few enough that one overflow does not have them all decoded again.
    constexpr std::size_t kRows = 128;
    std::vector<float> coded(noise.size(), INFINITY);
    const std::size_t count = features.size() / spec.feature_size;
    for (std::size_t first = 0; first < count; first += kRows) {
      std::vector<Observation> states(std::min(kRows, count - first));
      for (std::size_t i = 0; i < states.size(); ++i) {
        const auto state = features.subspan((first + i) * spec.feature_size, spec.feature_size);
        states[i].state.assign(state.begin(), state.end());
      }
      const std::size_t offset = first * spec.chunk_size();
      const auto chunks =
          DecodeEach(policy, states, noise.subspan(offset, states.size() * spec.chunk_size()));
      for (std::size_t at = 0; chunks.ok() && at < chunks->size(); at += spec.action_size()) {
        policy.bundle().coding.Encode(states[at / spec.chunk_size()].state, &(*chunks)[at],
                                      &coded[offset + at]);
      }
    }
    return coded;
  };
}

}  // namespace nudge
