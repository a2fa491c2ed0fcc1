#pragma once

#include <map>
#include <optional>
#include <vector>

#include "policy/policy.h"
#include "storage/targets.h"

namespace nudge {

// A window that is ready for inversion.
struct ReadyWindow {
  NoiseTarget target;  // all but what inversion finds
  Demonstrated shown;
  bool resampled = false;

  // For a correction that its takeover's end cuts short: its last tick, where the policy goes on.
  std::optional<std::int64_t> last_tick;
};

// The next piece of one episode. Its progress has no targets yet, and the uses of only those human
// ticks that start none of the windows.
struct EpisodePiece {
  storage::CutProgress progress;
  std::vector<ReadyWindow> windows;
  std::map<std::int64_t, Observation> last_observations;  // by a window's last_tick

  // For a large policy, those of a running takeover's windows that still wait for their last rows.
  // Encoding them now leaves less to do when the pedal is released.
  std::vector<Observation> upcoming;
};

// Reads up to `most` ticks from where the episode's last cut stopped, and decides for each human
// tick among them whether it starts a window, or why not. A `large_policy` gets its windows in
// passes (server/pipeline/passes.h).
absl::StatusOr<EpisodePiece> CutNextPiece(storage::Connection& sql,
                                          const storage::UncutEpisode& episode,
                                          const Bundle& bundle, bool large_policy, int most);

}  // namespace nudge
