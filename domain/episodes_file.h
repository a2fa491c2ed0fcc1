// The episodes file of `nudge import` and `nudge export`; docs/formats.md lists its tensors.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/policy_spec.h"
#include "domain/tensor_file.h"
#include "domain/tick.h"

namespace nudge {

// Each episode's ticks and then its end, all checked against the policy. An episode's id comes
// from the task's name and its content, so importing it again adds nothing.
absl::StatusOr<std::vector<Record>> ReadEpisodes(const TensorFile& file, const std::string& task,
                                                 const PolicySpec& policy);

// Whether the file says how its episodes ended.
inline bool HasOutcomes(const TensorFile& file) {
  return file.Has("outcome") || file.Has("success");
}

// An episode as it leaves nudge: ticks with no gap, and an outcome.
struct Recording {
  std::vector<Tick> ticks;
  Outcome outcome = Outcome::kAborted;
};

// Rows that lie together must have followed each other, so an episode is split where ticks are
// missing. Only a part that reaches `end` has its outcome; the others count as aborted.
std::vector<Recording> SplitAtGaps(std::vector<Tick> ticks, const EpisodeEnd& end);

// Gathers recordings into an episodes file.
class EpisodesWriter {
 public:
  void Add(const Recording& recording);
  TensorFile Finish(const PolicySpec& policy) const;

 private:
  std::vector<float> state_, action_;
  std::vector<std::uint8_t> human_, control_, success_, outcome_;
  std::vector<std::int32_t> episode_;
};

}  // namespace nudge
