// What a robot reports. Arrays are flat and row-major.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace nudge {

// Who chose a tick's action. The numbers of both enums are stored and sent: never change them.
enum class Control {
  kPolicy = 0,
  kHuman = 1,    // every takeover tick
  kNeither = 2,  // a hold or a blend, which is not learned from
};

enum class Outcome {
  kOpen = 0,  // not ended yet
  kSuccess = 1,
  kFailure = 2,
  kTimeout = 3,  // stopped by the clock; like a failure, it earns no reward
  kAborted = 4,  // says nothing about the version that ran it
};

std::string OutcomeName(Outcome outcome);
std::optional<Outcome> OutcomeNamed(const std::string& name);

// Any takeover tick counts as help, whether or not it could be learned from. The database keeps
// its running totals by the same rule, in the column `succeeded`.
inline bool IsUnaidedSuccess(Outcome outcome, std::int64_t human_ticks) {
  return outcome == Outcome::kSuccess && human_ticks == 0;
}

struct Image {
  std::string camera;
  std::string jpeg;
  bool operator==(const Image&) const = default;
};

struct Observation {
  std::vector<float> state;
  std::vector<Image> images;

  // For a policy that reads earlier ticks: their observations, oldest first. If there are too few,
  // as at an episode's start, the oldest is repeated. A Tick has none, since those are ticks too.
  std::vector<Observation> history;

  bool operator==(const Observation&) const = default;
};

// How a chunk was chosen. It is attached to the chunk's first executed tick.
struct Replan {
  std::int64_t observation_tick = 0;
  std::vector<float> features;
  std::vector<float> draw;   // what the actor gave
  std::vector<float> noise;  // what was really decoded, with any exploration
  std::string version;       // by checksum, since a restored backup reuses numbers
  bool operator==(const Replan&) const = default;
};

// One action row at the policy's rate. Its key is (episode, index).
struct Tick {
  std::string episode;
  std::int64_t index = 0;
  std::int64_t capture_ns = 0;  // on any clock that is steady within the episode
  Control control = Control::kPolicy;
  Observation observation;
  std::vector<float> action;  // really sent: after clipping, in the robot's units
  float reward = 0;
  std::optional<Replan> replan;
  std::int64_t dropped_before = 0;  // ticks just before this one that will never be sent
  bool unusable = false;  // its observation or action is missing, so it is not learned from

  // Small pictures for people to watch, from cameras that have no image on this tick.
  std::vector<Image> previews;

  bool operator==(const Tick&) const = default;
};

// How many ticks from `first`, at most `limit`, have one controller and no gap or further replan.
int RunLength(std::span<const Tick> ticks, int first, int limit);

struct EpisodeEnd {
  std::string episode;
  std::int64_t length = 0;  // in ticks, dropped ones included
  Outcome outcome = Outcome::kAborted;
  std::optional<float> reward;  // by default 1 on success, else 0
  std::vector<float> features;  // of the last observation, if known; the critics use a time-out's
  bool discard = false;         // keep the ticks but learn nothing from them
  std::int64_t dropped_before = 0;  // last ticks that will never be sent
  std::int64_t human_ticks = 0;     // dropped ones included; 0 leaves the count to the server
  bool operator==(const EpisodeEnd&) const = default;
};

// The unit of upload, from a robot or an import.
using Record = std::variant<Tick, EpisodeEnd>;

const std::string& EpisodeOf(const Record& record);

// About as many bytes as the record takes on the wire.
std::size_t SizeOf(const Record& record);

// Ticks that the server never got although the robot did not say it dropped them.
struct Gap {
  std::string episode;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// An episode id is this many lower-case hexadecimal digits.
inline constexpr std::size_t kEpisodeIdLength = 32;
std::string RandomEpisodeId();

}  // namespace nudge
