// Noise targets, and the work that is derived from what is stored: the database is the queue.
#pragma once

#include <span>
#include <vector>

#include "domain/target.h"
#include "storage/episodes.h"
#include "storage/tick_uses.h"

namespace nudge::storage {

// An episode that has windows to cut: a takeover has new ticks, or it has ended or been abandoned.
struct UncutEpisode {
  EpisodeId id = 0;
  std::int64_t cut_to = 0;
  std::int64_t length = 0;
  bool ended = false;  // or abandoned
  std::int64_t pass = 0;
  std::int64_t human_ticks = 0;
  bool abandoned = false;
  std::int64_t number = 0;
  std::int64_t examined = 0;  // its length when nothing more could be cut, or 0
};

// The first `count` in the order in which they should be cut.
absl::StatusOr<std::vector<UncutEpisode>> ListUncut(Connection& sql, TaskId task, int count);

// The number of ticks that wait for inversion, counting at least one for each such episode.
absl::StatusOr<std::int64_t> CountUncut(Connection& sql, TaskId task);

// What one batch of inversion did with one episode.
struct CutProgress {
  UncutEpisode episode;  // as it was listed
  std::int64_t cut_to = episode.cut_to;
  std::vector<NoiseTarget> targets;
  TickUses uses;
  bool exhausted = false;       // nothing more can be cut from the ticks that it has
  bool takeover_ended = false;  // the last window of a takeover is among the targets
  bool another_pass = false;    // a finer pass follows this one; only for an ended episode
};

// Stores the progress. At the end of a takeover or an episode it also raises the task's revision,
// which triggers learning.
absl::Status SaveProgress(Connection& sql, TaskId task, const CutProgress& progress);

// Deletes the targets of the task's episodes that are marked `invert_again`, and queues them for
// inversion. They include those on which the policy failed, since it may have been fixed.
absl::Status InvertAgain(Connection& sql, TaskId task);

// An episode with corrections that have not been learned from yet.
struct WaitingEpisode {
  std::int64_t number = 0;
  std::int64_t seconds = 0;  // that it has waited in this session since its last tick came
};

// The oldest; empty if there is none or no session is running.
absl::StatusOr<std::optional<WaitingEpisode>> OldestWaiting(Connection& sql, TaskId task);

absl::StatusOr<std::vector<std::pair<EpisodeId, NoiseTarget>>> NewestHeldOut(Connection& sql,
                                                                             TaskId task,
                                                                             int count);

// How far a learner has read. Each only ever rises.
struct DataCursor {
  std::int64_t target = 0;
  std::int64_t revision = 0;
  std::int64_t label = 0;
};

// The most ticks that one call of ReadNewData visits, so that a start costs the same however much
// is stored. It leaves out the oldest.
inline constexpr std::int64_t kMaxEpisodeTicksRead = 200'000;

// Visits the corrections and the settled (ended and fully inverted) episodes after `cursor`, oldest
// first, and returns the new cursor. Discarded and damaged data is skipped. Only about the newest
// `most_corrections` corrections are visited.
absl::StatusOr<DataCursor> ReadNewData(Connection& sql, TaskId task, DataCursor cursor,
                                       std::int64_t most_corrections,
                                       const std::function<void(const NoiseTarget&)>& correction,
                                       const std::function<void(const Episode&)>& episode);

// Whether an episode that lies before `cursor`, even in part, has been labelled since.
absl::StatusOr<bool> RelabelledSince(Connection& sql, TaskId task, DataCursor cursor);

}  // namespace nudge::storage
