#pragma once

#include <map>
#include <optional>
#include <vector>

#include "policy/policy.h"
#include "storage/targets.h"

namespace nudge {

// A window that is ready for inversion.
struct ReadyWindow {
  NoiseTarget target;  // without the fields that inversion fills in
  Demonstrated shown;
  bool resampled = false;

  // Set if the takeover ends before the window is full: the last takeover tick, from whose
  // observation the policy plans the remaining rows.
  std::optional<std::int64_t> last_tick;
};

// The next piece of one episode. `progress` has no targets yet, and its `uses` cover only the
// takeover ticks that start none of `windows`.
struct EpisodePiece {
  storage::CutProgress progress;
  std::vector<ReadyWindow> windows;
  std::map<std::int64_t, Observation> last_observations;  // by a window's last_tick

  // For a large policy, the observations of windows that still wait for their last rows because the
  // takeover is in progress. Encoding them now leaves less to do when the pedal is released.
  std::vector<Observation> upcoming;
};

// Reads up to `most` ticks from where the episode's last cut stopped, and decides for each takeover
// tick whether it starts a window, or why not. A `large_policy` gets its windows in several passes
// (see server/pipeline/passes.h).
absl::StatusOr<EpisodePiece> CutNextPiece(storage::Connection& sql,
                                          const storage::UncutEpisode& episode,
                                          const Bundle& bundle, bool large_policy, int most);

}  // namespace nudge
