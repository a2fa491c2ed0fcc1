#pragma once

#include "domain/draft_file.h"
#include "domain/policy_spec.h"
#include "domain/recording.h"
#include "domain/tensor_file.h"

namespace nudge {

// Writes an episodes file (domain/episodes_file.h). Pictures go straight to the disk.
class EpisodesWriter {
 public:
  // Stores the policy's state names, action names and rate, unless it has no action names.
  EpisodesWriter(const std::filesystem::path& path, const PolicySpec& policy);

  absl::Status Add(const Recording& recording);
  absl::Status Finish();  // after at least one Add

 private:
  absl::Status AddPictures(const std::vector<Image>& images, bool preview);
  absl::Status WritePictures();

  DraftFile draft_;
  TensorFile file_;
  TensorFile::Bulk jpegs_;
  std::string unwritten_;  // JPEGs
  std::vector<std::string> cameras_;
  std::vector<float> state_, action_, reward_, final_reward_;
  std::vector<std::uint8_t> human_, control_, success_, outcome_;
  std::vector<std::int32_t> episode_;
  std::vector<std::int64_t> capture_ns_, pictures_;
  bool has_final_rewards_ = false;
};

}  // namespace nudge
