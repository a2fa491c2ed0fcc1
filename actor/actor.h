#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dense/mlp.h"
#include "domain/policy_spec.h"
#include "domain/tensor_file.h"

namespace nudge {

// Standardised features are clipped to this, so that one faulty reading cannot cause extreme noise.
inline constexpr float kFeatureBound = 10;

// One immutable version of the actor. It chooses noise [horizon, noise_width] from features s:
//
//   mean  = clip(MLP(clip((s − input.mean) · input.gain)))   on the real action columns
//   noise = clip(mean + spread · ε),   ε ~ N(0, I)
//
// `spread` is the standard deviation of each element. Padded columns whose spread is zero hold the
// pattern of domain/padding_noise.h, and other padded columns have a mean of zero. A version
// without layers has a constant mean. Any thread may call it.
class Actor {
 public:
  // Adds the metadata and the checksum to `tensors`, which must hold `spread`, and returns the
  // bytes of an actor file (docs/reference/formats.md).
  static std::string Seal(TensorFile tensors, const std::string& task, std::int64_t version,
                          const PolicySpec& policy, std::string* checksum = nullptr);

  // The actor that those tensors would make, before it has a task, a version or a checksum.
  static absl::StatusOr<Actor> Draft(const TensorFile& tensors, const PolicySpec& policy);

  // The tensors and the file of version 0. It draws from the prior, N(0, I), so it behaves exactly
  // as the frozen policy does.
  static TensorFile PriorTensors(const PolicySpec& policy);
  static std::string PriorFile(const std::string& task, const PolicySpec& policy);

  // The same noise [horizon, noise_width] for every state, with no spread.
  static TensorFile ConstantTensors(const PolicySpec& policy, std::span<const float> noise);

  // Both refuse a wrong checksum, a wrong shape and values that are not finite.
  static absl::StatusOr<Actor> Parse(std::string_view file);
  static absl::StatusOr<Actor> Load(const std::filesystem::path& path);

  // Refuses an actor that was trained for another policy.
  absl::Status CheckFits(const PolicySpec& policy) const;

  // Returns the mean noise for each row of `features`, of which there may be any number.
  absl::StatusOr<std::vector<float>> Mean(std::span<const float> features) const;

  // Samples one noise from the mean and the spread.
  absl::StatusOr<std::vector<float>> Draw(std::span<const float> features,
                                          std::mt19937_64& random) const;

  const std::string& task() const { return task_; }
  std::int64_t version() const { return version_; }
  const std::string& checksum() const { return checksum_; }
  const std::string& fingerprint() const { return fingerprint_; }
  int feature_size() const { return feature_size_; }
  int horizon() const { return static_cast<int>(spread_.shape[0]); }
  int noise_width() const { return static_cast<int>(spread_.shape[1]); }

 private:
  Actor() = default;

  absl::Status ReadTensors(const TensorFile& file);

  std::string task_;
  std::int64_t version_ = 0;
  std::string checksum_;
  std::string fingerprint_;
  int feature_size_ = 0;
  int action_size_ = 0;
  Array<float> spread_;
  std::vector<float> constant_;
  std::vector<float> input_mean_;
  std::vector<float> input_gain_;
  std::optional<Mlp> network_;
};

}  // namespace nudge
