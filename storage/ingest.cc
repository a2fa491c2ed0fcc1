#include "storage/ingest.h"

#include <algorithm>
#include <ranges>

#include "storage/episodes.h"

namespace nudge::storage {
namespace {

// Adds to one episode. Its counters are kept here and written once, by Finish.
class EpisodeWriter {
 public:
  EpisodeWriter(Connection& sql, bool relabel, Ingested& result)
      : sql_(sql), relabel_(relabel), result_(result) {}

  absl::Status Open(TaskId task, const std::string& robot, const std::string& uid) {
    TaskId owner = task_ = task;
    result_.last_episode = uid;
    NUDGE_RETURN_IF_ERROR(
        sql_.ForEach("SELECT id, task, outcome, abandoned, length, last_human, cut_to"
                     " FROM episodes WHERE uid = ?",
                     {uid}, [&](Row& row) {
                       id_ = row.Integer();
                       owner = row.Integer();
                       ended_ = row.Integer() != 0;
                       abandoned_ = row.Integer() != 0;
                       length_ = row.Integer();
                       last_human_ = row.Integer();
                       cut_to_ = row.Integer();
                     }));
    if (owner != task) return Invalid("episode ", uid, " belongs to another task");
    if (id_ != 0) return absl::OkStatus();
    NUDGE_ASSIGN_OR_RETURN(
        id_, sql_.Integer("INSERT INTO episodes (uid, task, robot, session) VALUES (?1, ?2, ?3,"
                          " (SELECT id FROM sessions WHERE task = ?2 AND stopped IS NULL))"
                          " RETURNING id",
                          {uid, task, robot}));
    return absl::OkStatus();
  }

  absl::Status Add(const Tick& tick) {
    if (ended_ && tick.index >= length_) {
      return Invalid("tick ", tick.index, " comes after the end of episode ", tick.episode);
    }
    NUDGE_RETURN_IF_ERROR(sql_.Run("INSERT OR IGNORE INTO ticks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                                   {id_, tick.index, tick.capture_ns, tick.control, tick.reward,
                                    tick.dropped_before, tick.observation.state, tick.action}));
    if (sql_.changes() == 0) return absl::OkStatus();
    if (tick.unusable) {
      NUDGE_RETURN_IF_ERROR(
          sql_.Run("INSERT INTO unusable_ticks VALUES (?, ?)", {id_, tick.index}));
    }
    NoteGapBefore(tick.episode, tick.index - tick.dropped_before);
    filled_a_gap_ |= tick.control == Control::kHuman && tick.index < length_;
    length_ = std::max(length_, tick.index + 1);
    ++ticks_;
    result_.eventful |= tick.index == 0;
    if (tick.control == Control::kHuman) {
      ++human_ticks_;
      late_human_ticks_ += ended_;
      last_human_ = std::max(last_human_, tick.index);
    }
    NUDGE_RETURN_IF_ERROR(AddImages(tick.index, tick.observation.images, false));
    NUDGE_RETURN_IF_ERROR(AddImages(tick.index, tick.previews, true));
    if (!tick.replan) return absl::OkStatus();
    const Replan& replan = *tick.replan;
    if (!version_) version_ = replan.version;
    bytes_ += sizeof(float) * (replan.features.size() + replan.draw.size() +
                               (replan.noise == replan.draw ? 0 : replan.noise.size()));
    return sql_.Run("INSERT INTO replans VALUES (?, ?, ?, ?, ?, ?, ?)",
                    {id_, tick.index, replan.observation_tick, replan.version, replan.features,
                     replan.draw, replan.noise == replan.draw ? Value(Blob{}) : replan.noise});
  }

  absl::Status Add(const EpisodeEnd& end) {
    if (ended_) return relabel_ ? Relabel(end.outcome) : absl::OkStatus();
    if (end.length < length_) {
      return Invalid("episode ", end.episode, " cannot end after ", end.length, " ticks: it has ",
                     length_);
    }
    NoteGapBefore(end.episode, end.length - end.dropped_before);
    length_ = end.length;
    ended_ = result_.eventful = true;
    if (end.discard) {
      NUDGE_RETURN_IF_ERROR(
          sql_.Run("INSERT INTO labels (episode, discarded) VALUES (?, 1)", {id_}));
    }
    // A takeover whose ticks were dropped still counts as an intervention.
    return sql_.Run(
        "UPDATE episodes SET outcome = ?, reward = ?, last_features = ?,"
        " lost_human_ticks = max(0, ?4 - human_ticks), human_ticks = max(?4, human_ticks)"
        " WHERE id = ?",
        {end.outcome, end.reward, end.features, end.human_ticks - human_ticks_, id_});
  }

  absl::Status Finish() {
    result_.new_ticks += ticks_;
    result_.eventful |= cut_to_ <= last_human_;
    if (bytes_ > 0) {
      NUDGE_RETURN_IF_ERROR(
          sql_.Run("UPDATE tasks SET bytes = bytes + ? WHERE id = ?", {bytes_, task_}));
    }
    if (abandoned_ && ticks_ > 0) {
      // Its robot is back. A large policy's finer passes must wait for the real end.
      result_.eventful = true;
      NUDGE_RETURN_IF_ERROR(
          sql_.Run("UPDATE episodes SET abandoned = 0, examined = 0, pass = 0,"
                   " cut_to = iif(pass = 0, cut_to, 0) WHERE id = ?",
                   {id_}));
    }
    NUDGE_ASSIGN_OR_RETURN(
        result_.last_episode_number,
        sql_.Integer("UPDATE episodes SET length = ?, ticks = ticks + ?,"
                     " human_ticks = human_ticks + ? - min(?4, lost_human_ticks),"
                     " lost_human_ticks = max(0, lost_human_ticks - ?4), last_human = ?,"
                     " version = coalesce(version, ?), invert_again = invert_again OR ?,"
                     " heard = unixepoch() WHERE id = ? RETURNING number",
                     {length_, ticks_, human_ticks_, late_human_ticks_, last_human_, version_,
                      filled_a_gap_, id_}));
    return absl::OkStatus();
  }

 private:
  absl::Status AddImages(std::int64_t tick, const std::vector<Image>& images, bool preview) {
    for (const auto& [camera, jpeg] : images) {
      NUDGE_RETURN_IF_ERROR(sql_.Run("INSERT INTO images VALUES (?, ?, ?, ?, ?)",
                                     {id_, tick, camera, Blob{jpeg}, preview}));
      bytes_ += jpeg.size();
    }
    return absl::OkStatus();
  }

  absl::Status Relabel(Outcome outcome) {
    NUDGE_ASSIGN_OR_RETURN(
        const bool known,
        sql_.Integer("SELECT ? IN (outcome, verdict) FROM episodes WHERE id = ?", {outcome, id_}));
    if (known) return absl::OkStatus();
    ++result_.relabelled;
    result_.eventful = true;
    NUDGE_RETURN_IF_ERROR(AddLabel(sql_, task_, result_.last_episode, {.outcome = outcome}));
    return sql_.Run("UPDATE episodes SET outcome = ?, reward = NULL WHERE id = ?", {outcome, id_});
  }

  void NoteGapBefore(const std::string& uid, std::int64_t index) {
    if (index > length_) result_.gaps.push_back({uid, length_, index - length_});
  }

  Connection& sql_;
  const bool relabel_;
  Ingested& result_;
  TaskId task_ = 0;
  std::int64_t id_ = 0;
  bool ended_ = false;
  bool abandoned_ = false;
  std::int64_t length_ = 0;
  std::int64_t last_human_ = -1;
  std::int64_t cut_to_ = 0;
  std::int64_t ticks_ = 0;
  std::int64_t human_ticks_ = 0;
  std::int64_t late_human_ticks_ = 0;  // after the end, which may have counted them as lost
  std::size_t bytes_ = 0;              // of images and replans
  bool filled_a_gap_ = false;
  std::optional<std::string> version_;
};

}  // namespace

absl::StatusOr<Ingested> Ingest(Connection& sql, TaskId task, const std::string& robot,
                                std::span<const Record> records, bool relabel) {
  NUDGE_RETURN_IF_ERROR(CheckExists(sql, task));
  Ingested result;
  for (auto record = records.begin(); record != records.end();) {
    const std::string& uid = EpisodeOf(*record);
    EpisodeWriter episode(sql, relabel, result);
    NUDGE_RETURN_IF_ERROR(episode.Open(task, robot, uid));
    for (; record != records.end() && EpisodeOf(*record) == uid; ++record) {
      NUDGE_RETURN_IF_ERROR(
          std::visit([&](const auto& part) { return episode.Add(part); }, *record));
    }
    NUDGE_RETURN_IF_ERROR(episode.Finish());
  }
  return result;
}

// Finds the refused records by bisection.
absl::StatusOr<Ingested> IngestEach(Connection& sql, TaskId task, const std::string& robot,
                                    std::span<const Record> records,
                                    std::span<const std::size_t> positions,
                                    std::vector<Refusal>& refusals) {
  if (records.empty()) return Ingested();
  NUDGE_RETURN_IF_ERROR(sql.Run("SAVEPOINT part"));
  auto whole = Ingest(sql, task, robot, records);
  const bool refused = absl::IsInvalidArgument(whole.status());
  NUDGE_RETURN_IF_ERROR(refused ? sql.Run("ROLLBACK TO part") : whole.status());
  NUDGE_RETURN_IF_ERROR(sql.Run("RELEASE part"));
  if (!refused) return whole;
  if (records.size() == 1) {
    refusals.push_back({positions.front(), whole.status()});
    return Ingested();
  }
  const std::size_t half = records.size() / 2;
  NUDGE_ASSIGN_OR_RETURN(Ingested first, IngestEach(sql, task, robot, records.first(half),
                                                    positions.first(half), refusals));
  NUDGE_ASSIGN_OR_RETURN(Ingested both, IngestEach(sql, task, robot, records.subspan(half),
                                                   positions.subspan(half), refusals));
  if (both.last_episode.empty()) return first;
  both.new_ticks += first.new_ticks;
  both.eventful |= first.eventful;
  both.gaps.insert(both.gaps.begin(), first.gaps.begin(), first.gaps.end());
  return both;
}

// A backup holds everything acknowledged before some moment, so the search can stop at the newest
// receipt that is fully stored. Unless a backup was restored, that is the first one checked.
absl::StatusOr<std::vector<Gap>> FindMissing(Connection& sql, TaskId task,
                                             std::span<const Receipt> receipts) {
  std::vector<Gap> lacks;
  for (const Receipt& receipt : std::views::reverse(receipts)) {
    Receipt stored;
    NUDGE_RETURN_IF_ERROR(
        sql.ForEach("SELECT length, outcome FROM episodes WHERE uid = ? AND task = ?",
                    {receipt.episode, task}, [&](Row& row) {
                      stored.length = row.Integer();
                      stored.ended = row.Integer() != 0;
                    }));
    if (stored.length >= receipt.length && (stored.ended || !receipt.ended)) break;
    lacks.push_back(
        {receipt.episode, stored.length, std::max(receipt.length, stored.length) - stored.length});
  }
  return lacks;
}

absl::StatusOr<std::string> OriginOf(Connection& sql, TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const std::int64_t started,
                         sql.Integer("SELECT coalesce((SELECT started FROM sessions WHERE task = ?"
                                     " ORDER BY id LIMIT 1), 0)",
                                     {task}));
  return absl::StrCat(task, "-", started);
}

}  // namespace nudge::storage
