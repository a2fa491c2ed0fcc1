#include "actor/actor.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "domain/file.h"
#include "domain/padding_noise.h"
#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {
namespace {

constexpr const char* kFormat = "nudge-actor-1";

float Bounded(float noise) { return std::clamp(noise, -kNoiseBound, kNoiseBound); }

}  // namespace

std::string Actor::Seal(TensorFile tensors, const std::string& task, std::int64_t version,
                        const PolicySpec& policy, std::string* checksum) {
  tensors.metadata = {{"format", kFormat},
                      {"task", task},
                      {"version", absl::StrCat(version)},
                      {"fingerprint", policy.fingerprint},
                      {"feature_size", absl::StrCat(policy.feature_size)},
                      {"action_size", absl::StrCat(policy.action_size())}};
  const std::string sum = tensors.ContentChecksum();
  if (checksum != nullptr) *checksum = sum;
  tensors.metadata["checksum"] = sum;
  return tensors.Serialize();
}

absl::StatusOr<Actor> Actor::Draft(const TensorFile& tensors, const PolicySpec& policy) {
  Actor actor;
  actor.feature_size_ = policy.feature_size;
  actor.action_size_ = policy.action_size();
  NUDGE_RETURN_IF_ERROR(actor.ReadTensors(tensors));
  return actor;
}

TensorFile Actor::PriorTensors(const PolicySpec& policy) {
  TensorFile tensors;
  tensors.Put("spread", {policy.horizon, policy.noise_width},
              std::vector(policy.noise_size(), 1.0f));
  return tensors;
}

TensorFile Actor::ConstantTensors(const PolicySpec& policy, std::span<const float> noise) {
  TensorFile tensors;
  tensors.Put("constant", {policy.horizon, policy.noise_width}, noise);
  tensors.Put("spread", {policy.horizon, policy.noise_width}, std::vector(noise.size(), 0.0f));
  return tensors;
}

std::string Actor::PriorFile(const std::string& task, const PolicySpec& policy) {
  return Seal(PriorTensors(policy), task, 0, policy);
}

absl::StatusOr<Actor> Actor::Parse(std::string_view file) {
  NUDGE_ASSIGN_OR_RETURN(TensorFile tensors, TensorFile::Parse(file));
  auto& metadata = tensors.metadata;
  if (metadata["format"] != kFormat) {
    return Invalid("not an actor file that this nudge reads: its format is '",
                   absl::CEscape(metadata["format"]), "', not '", kFormat, "'");
  }
  Actor actor;
  actor.checksum_ = metadata["checksum"];
  metadata.erase("checksum");
  if (tensors.ContentChecksum() != actor.checksum_) {
    return Invalid("the actor file is damaged (its checksum is wrong); pull it again");
  }
  actor.task_ = metadata["task"];
  actor.fingerprint_ = metadata["fingerprint"];
  if (!absl::SimpleAtoi(metadata["version"], &actor.version_) ||
      !absl::SimpleAtoi(metadata["feature_size"], &actor.feature_size_) ||
      !absl::SimpleAtoi(metadata["action_size"], &actor.action_size_) || actor.feature_size_ < 1) {
    return Invalid("the actor file lacks its version or its sizes");
  }
  NUDGE_RETURN_IF_ERROR(actor.ReadTensors(tensors));
  return actor;
}

absl::Status Actor::ReadTensors(const TensorFile& file) {
  NUDGE_ASSIGN_OR_RETURN(spread_, file.Floats("spread", {kAnySize, kAnySize}));
  if (spread_.values.empty() || action_size_ < 1 || action_size_ > noise_width()) {
    return Invalid("the actor's tensor 'spread' needs a column for each of its ", action_size_,
                   " actions");
  }
  if (file.Has("constant")) {
    NUDGE_ASSIGN_OR_RETURN(const auto constant, file.Floats("constant", spread_.shape));
    std::ranges::transform(constant.values, std::back_inserter(constant_), Bounded);
  }
  if (!file.Has("layers.0.weight")) return absl::OkStatus();
  NUDGE_ASSIGN_OR_RETURN(auto mean, file.Floats("input.mean", {feature_size_}));
  NUDGE_ASSIGN_OR_RETURN(auto gain, file.Floats("input.gain", {feature_size_}));
  input_mean_ = std::move(mean.values);
  input_gain_ = std::move(gain.values);
  NUDGE_ASSIGN_OR_RETURN(
      network_, Mlp::Read(file, feature_size_, horizon() * action_size_, Activation::kRelu));
  return absl::OkStatus();
}

absl::StatusOr<Actor> Actor::Load(const std::filesystem::path& path) {
  NUDGE_ASSIGN_OR_RETURN(const std::string file, ReadFile(path));
  return At(path.string(), Parse(file));
}

absl::Status Actor::CheckFits(const PolicySpec& policy) const {
  if (fingerprint_ == policy.fingerprint && feature_size_ == policy.feature_size &&
      horizon() == policy.horizon && noise_width() == policy.noise_width) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the actor was trained for the policy with fingerprint ",
                   absl::CEscape(fingerprint_.substr(0, 12)), ", not for '", policy.name, "' (",
                   policy.fingerprint.substr(0, 12), ")"));
}

absl::StatusOr<std::vector<float>> Actor::Mean(std::span<const float> features) const {
  const std::size_t count = features.size() / feature_size_;
  NUDGE_RETURN_IF_ERROR(CheckValues(
      "features", features, features.size() % feature_size_ ? feature_size_ : features.size()));
  std::vector<float> noise(count * spread_.values.size());
  if (!constant_.empty()) {
    for (std::size_t row = 0; row < count; ++row) {
      std::ranges::copy(constant_, &noise[row * constant_.size()]);
    }
  }
  if (!network_) return WithPadding(std::move(noise), spread_.values, action_size_, noise_width());

  std::vector<float> scaled(features.size());
  for (std::size_t first = 0; first < scaled.size(); first += feature_size_) {
    for (int i = 0; i < feature_size_; ++i) {
      scaled[first + i] = std::clamp((features[first + i] - input_mean_[i]) * input_gain_[i],
                                     -kFeatureBound, kFeatureBound);
    }
  }
  const std::size_t rows = count * horizon();
  std::vector<float> steered(rows * action_size_);
  network_->Forward(scaled.data(), static_cast<int>(count), steered.data());
  for (std::size_t row = 0; row < rows; ++row) {
    for (int i = 0; i < action_size_; ++i) {
      const float value = steered[row * action_size_ + i];
      noise[row * noise_width() + i] = std::isnan(value) ? 0 : Bounded(value);
    }
  }
  return WithPadding(std::move(noise), spread_.values, action_size_, noise_width());
}

absl::StatusOr<std::vector<float>> Actor::Draw(std::span<const float> features,
                                               std::mt19937_64& random) const {
  if (std::ssize(features) != feature_size_)
    return CheckValues("features", features, feature_size_);
  NUDGE_ASSIGN_OR_RETURN(std::vector<float> noise, Mean(features));
  std::normal_distribution<float> normal;
  for (std::size_t i = 0; i < noise.size(); ++i) {
    if (spread_.values[i] != 0) noise[i] = Bounded(noise[i] + spread_.values[i] * normal(random));
  }
  return noise;
}

}  // namespace nudge
