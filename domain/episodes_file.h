// The episodes file of `nudge import` and `nudge export`; docs/reference/formats.md lists its
// tensors.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/policy_spec.h"
#include "domain/tensor_file.h"
#include "domain/tick.h"

namespace nudge {

// The tensor that holds a file's JPEGs, end to end.
inline constexpr const char* kJpegTensor = "jpeg";

struct ImportedEpisode {
  std::vector<Tick> ticks;  // with no images
  EpisodeEnd end;
  std::int64_t first_row = 0;  // in the file
};

// Returns the episodes in order of their numbers, checked against the policy except for images. An
// episode's id is a hash of the task's name and its content, so importing it again adds nothing.
absl::StatusOr<std::vector<ImportedEpisode>> ReadEpisodes(const TensorFile& file,
                                                          const std::string& task,
                                                          const PolicySpec& policy);

// Whether the file says how its episodes ended.
inline bool HasOutcomes(const TensorFile& file) {
  return file.Has("outcome") || file.Has("success");
}

// The pictures of an episodes file, which stay on disk until they are asked for.
class StoredPictures {
 public:
  // `jpegs` is where TensorFile::ReadAround found kJpegTensor.
  static absl::StatusOr<StoredPictures> Open(const TensorFile& file, std::filesystem::path path,
                                             const TensorFile::Bulk& jpegs);

  // Adds the pictures of `row` to the tick. Cameras that `policy` lacks are left out of its
  // observation.
  absl::Status AddTo(Tick& tick, std::int64_t row, const PolicySpec& policy) const;

  // Adds placeholders instead, so that a tick can be validated without reading the disk.
  void AddStandIns(Tick& tick, std::int64_t row, const PolicySpec& policy) const;

 private:
  struct Picture {
    std::int64_t row, camera, preview, begin, end;
  };

  using Read = std::function<absl::StatusOr<std::string>(const Picture&)>;
  absl::Status Add(Tick& tick, std::int64_t row, const PolicySpec& policy, const Read& read) const;

  std::filesystem::path path_;
  std::uint64_t offset_ = 0;
  std::vector<std::string> cameras_;
  std::vector<Picture> pictures_;  // by row
};

}  // namespace nudge
