#include "server/review/episode_review.h"

#include <array>

#include "actor/actor.h"
#include "domain/padding_noise.h"
#include "domain/validation.h"
#include "server/pipeline/observations.h"
#include "server/tasks/description.h"
#include "server/versions/choice.h"
#include "storage/images.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::Connection;

// A name made of fewer decimal digits than this is read as an episode's number, never as an id
// prefix.
constexpr std::size_t kShortestDecimalId = 8;

// Nearly an hour at 30 Hz, and some tens of megabytes as JSON.
constexpr std::int64_t kMostTicksShown = 100'000;

// For one comparison.
constexpr std::int64_t kTicksRead = 2048;
constexpr std::size_t kChunksFromAWorker = 4;

// Indexed by Control and by TickUse. A tick that was used for training has an empty reason.
constexpr std::array kControls = {"policy", "human", "neither"};
constexpr std::array kReasons = {"",         "unreachable",   "idle",      "",
                                 "unusable", "policy-failed", "wrong-rate"};

void Extend(std::vector<TickRange>& ranges, std::int64_t first, std::int64_t ticks,
            const std::string& what) {
  if (ticks <= 0 || what.empty()) return;
  if (ranges.empty() || ranges.back().what != what ||
      ranges.back().first + ranges.back().ticks != first) {
    ranges.push_back({first, 0, what});
  }
  ranges.back().ticks += ticks;
}

void Append(std::span<const float> action, const PolicySpec& policy,
            std::vector<ActionSeries>& to) {
  for (std::size_t i = 0; i < action.size(); ++i) {
    if (i == to.size()) {
      to.push_back({i < policy.action_names.size() ? policy.action_names[i] : absl::StrCat(i)});
    }
    to[i].values.push_back(action[i]);
  }
}

struct ChunkStart {
  std::int64_t tick = 0;
  std::int64_t rows = 0;
};

// Fills `observations`, and sets `next_tick` if the episode goes on after these.
absl::StatusOr<std::vector<ChunkStart>> ChooseChunks(Connection& sql, storage::EpisodeId episode,
                                                     const Bundle& bundle, std::int64_t first,
                                                     std::vector<Observation>& observations,
                                                     std::int64_t& next_tick) {
  NUDGE_ASSIGN_OR_RETURN(const auto ticks, storage::ReadTicks(sql, episode, first, kTicksRead));
  if (std::ssize(ticks) == kTicksRead) next_tick = ticks.back().index + 1;
  std::vector<ChunkStart> chunks;
  for (std::ptrdiff_t at = 0; at < std::ssize(ticks);) {
    const Tick& tick = ticks[at++];
    if (bundle.runtime == "worker" && chunks.size() == kChunksFromAWorker) {
      next_tick = tick.index;
      break;
    }
    NUDGE_ASSIGN_OR_RETURN(auto observation, ReadObservation(sql, episode, tick, bundle.spec));
    if (!observation || tick.unusable) continue;
    observations.push_back(*std::move(observation));
    ChunkStart& chunk = chunks.emplace_back(tick.index, 1);
    for (; at < std::ssize(ticks) && chunk.rows < bundle.spec.execute; ++at, ++chunk.rows) {
      if (ticks[at].index != tick.index + chunk.rows || ticks[at].replan ||
          (ticks[at].control == Control::kHuman && ticks[at - 1].control != Control::kHuman)) {
        break;
      }
    }
  }
  return chunks;
}

}  // namespace

absl::StatusOr<EpisodeSummary> FindEpisode(Connection& sql, const Task& task,
                                           const std::string& name) {
  NUDGE_RETURN_IF_ERROR(CheckName("the episode's id", name));
  const bool is_number =
      name.size() < kShortestDecimalId && name.find_first_not_of("0123456789") == std::string::npos;
  const std::int64_t number = is_number ? std::stoll(name) : 0;
  NUDGE_ASSIGN_OR_RETURN(const auto matches,
                         is_number ? storage::ListEpisodesByNumber(sql, task.id, number, number)
                                   : storage::ListEpisodes(sql, task.id, name));
  if (matches.size() == 1) return matches.front();
  return absl::NotFoundError(absl::StrCat(
      "task '", task.name, "' has ",
      is_number ? "no episode " + name
                : absl::StrCat(matches.size(), " episodes whose id starts with '", name, "'"),
      "; `nudge episode list` shows the numbers"));
}

absl::StatusOr<EpisodeDetail> DetailEpisode(Connection& sql, const Task& task,
                                            const std::string& name) {
  EpisodeDetail detail;
  NUDGE_ASSIGN_OR_RETURN(detail.episode, FindEpisode(sql, task, name));
  if (detail.episode.ticks > kMostTicksShown) {
    return Invalid("the episode has over ", kMostTicksShown,
                   " ticks, which is too many to show; export it");
  }
  NUDGE_ASSIGN_OR_RETURN(const auto episode,
                         storage::FindEpisodeId(sql, task.id, detail.episode.id));
  NUDGE_ASSIGN_OR_RETURN(const PolicySpec policy, KnownPolicy(sql, task));
  NUDGE_ASSIGN_OR_RETURN(const auto ticks, storage::ReadTicks(sql, episode, 0, kMostTicksShown));
  NUDGE_ASSIGN_OR_RETURN(const EpisodeEnd end, storage::ReadEnd(sql, episode));
  NUDGE_ASSIGN_OR_RETURN(const auto uses, storage::ReadUses(sql, episode));
  NUDGE_ASSIGN_OR_RETURN(detail.cameras, storage::ListPictures(sql, episode));
  std::int64_t next = 0;
  std::string version;
  for (const Tick& tick : ticks) {
    Extend(detail.control, next, tick.index - next, "missing");
    Extend(detail.control, tick.index, 1, kControls[static_cast<int>(tick.control)]);
    next = tick.index + 1;
    detail.ticks.push_back(tick.index);
    const double nanoseconds = static_cast<double>(tick.capture_ns) - ticks.front().capture_ns;
    detail.seconds.push_back(static_cast<float>(nanoseconds * 1e-9));
    Append(tick.action, policy, detail.actions);
    if (tick.replan) {
      detail.replans.push_back(tick.index);
      NUDGE_ASSIGN_OR_RETURN(const auto number,
                             storage::VersionWith(sql, task.id, tick.replan->version));
      version = number ? absl::StrCat(*number) : "";
    }
    Extend(detail.versions, tick.index, 1, version);
    if (tick.control != Control::kHuman) continue;
    const auto use = uses.find(tick.index);
    const char* reason = use == uses.end()
                             ? "waiting"
                             : kReasons[static_cast<std::size_t>(use->second) % kReasons.size()];
    Extend(detail.untaught, tick.index, 1, end.discard ? "discarded" : reason);
  }
  Extend(detail.control, next, end.length - next, "missing");
  return detail;
}

absl::StatusOr<Comparison> CompareActions(storage::Database& database, const Task& task,
                                          const ComparisonRequest& request) {
  NUDGE_ASSIGN_OR_RETURN(const Policy* policy, task.served);
  const PolicySpec& spec = policy->spec();
  Comparison comparison;
  PulledActor pulled;
  std::vector<Observation> observations;
  const auto read = [&](Connection& sql) -> absl::StatusOr<std::vector<ChunkStart>> {
    NUDGE_ASSIGN_OR_RETURN(const EpisodeSummary summary, FindEpisode(sql, task, request.episode));
    NUDGE_ASSIGN_OR_RETURN(const auto episode, storage::FindEpisodeId(sql, task.id, summary.id));
    NUDGE_ASSIGN_OR_RETURN(pulled, VersionToPull(sql, task, {request.version, !request.version}));
    return ChooseChunks(sql, episode, policy->bundle(), request.first_tick, observations,
                        comparison.next_tick);
  };
  NUDGE_ASSIGN_OR_RETURN(const auto chunks, database.Read(read));
  comparison.version = pulled.version;
  NUDGE_ASSIGN_OR_RETURN(const Actor actor, Actor::Parse(pulled.file));
  const auto zero = [&](std::span<const float> features) {
    return ZeroNoise(spec, features.size() / spec.feature_size);
  };
  NUDGE_ASSIGN_OR_RETURN(const auto decoded,
                         policy->DecodeEach(observations, task.instruction,
                                            {zero, std::bind_front(&Actor::Mean, &actor)}));
  const std::size_t width = spec.action_size();
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    for (std::int64_t row = 0; row < chunks[i].rows; ++row) {
      const std::size_t at = (i * spec.chunk_rows() + row) * width;
      comparison.ticks.push_back(chunks[i].tick + row);
      Append(std::span(decoded[0]).subspan(at, width), spec, comparison.frozen);
      Append(std::span(decoded[1]).subspan(at, width), spec, comparison.adapted);
    }
  }
  return comparison;
}

}  // namespace nudge
