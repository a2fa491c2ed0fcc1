// An actor file, as a robot gets it. Whatever is accepted must give noise within the bound.
#include <algorithm>
#include <cmath>

#include "actor/actor.h"
#include "domain/status_macros.h"
#include "domain/validation.h"
#include "tests/fuzz/loose_tensors.h"
#include "tests/fuzz/target.h"

namespace nudge::fuzz {
namespace {

// An actor with no layers can claim any number, and a robot would find that it does not fit.
constexpr int kMaxFeatures = 4096;

std::vector<std::string> ActorSeeds() {
  const PolicySpec policy = {.fingerprint = "f00d",
                             .action_names = {"x"},
                             .horizon = 2,
                             .noise_width = 2,
                             .feature_size = 2};
  const std::vector<float> pair = {0.5f, -2};
  const std::vector<float> square = {1, 0, -3, 0};
  TensorFile network;
  network.Put("spread", {2, 2}, square);
  network.Put("input.mean", {2}, pair);
  network.Put("input.gain", {2}, pair);
  for (const std::string layer : {"layers.0.", "layers.1."}) {
    network.Put(layer + "weight", {2, 2}, square);
    network.Put(layer + "bias", {2}, pair);
  }
  return {Loosen(Actor::PriorFile("t", policy)),
          Loosen(Actor::Seal(Actor::ConstantTensors(policy, square), "t", 1, policy)),
          Loosen(Actor::Seal(network, "t", 2, policy))};
}

// Anyone can make a checksum, so it must not be what keeps a robot safe.
absl::StatusOr<std::string> WithRightChecksum(std::string_view file) {
  NUDGE_ASSIGN_OR_RETURN(TensorFile tensors, TensorFile::Parse(file));
  tensors.metadata.erase("checksum");
  tensors.metadata.emplace("checksum", tensors.ContentChecksum());
  std::string sealed = tensors.Serialize();
  const auto again = TensorFile::Parse(sealed);
  Require(again.ok() && again->ContentChecksum() == tensors.ContentChecksum());
  return sealed;
}

absl::Status RunActor(std::string_view input) {
  Actor::Parse(input).IgnoreError();
  NUDGE_ASSIGN_OR_RETURN(const std::string file, WithRightChecksum(Tighten(input)));
  NUDGE_ASSIGN_OR_RETURN(const Actor actor, Actor::Parse(file));
  if (actor.feature_size() > kMaxFeatures) return Invalid("too many features to try");
  std::mt19937_64 random(1);
  for (const float feature : {0.f, kMaxMagnitude, -kMaxMagnitude}) {
    const auto noise = actor.Draw(std::vector(actor.feature_size(), feature), random);
    Require(noise.ok() && std::ssize(*noise) == actor.horizon() * actor.noise_width());
    Require(std::ranges::all_of(*noise, [](float x) { return std::abs(x) <= kNoiseBound; }));
  }
  return absl::OkStatus();
}

}  // namespace

const Target kActorFile = {"actor", ActorSeeds, RunActor};

}  // namespace nudge::fuzz
