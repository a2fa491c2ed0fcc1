// The requests that operators make, and the reports that they get back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nudge {

// What a session learns from. The numbers are stored and sent: never change them.
enum class Schedule {
  kBoth = 0,         // SFT on new corrections, then Q-learning on new episodes
  kCorrections = 1,  // SFT only
  kReward = 2,       // Q-learning only
};

// From "both", "corrections" or "reward".
std::optional<Schedule> ScheduleNamed(const std::string& name);

struct SessionRequest {
  std::string task;
  std::string policy;       // may be empty if the task exists
  std::string instruction;  // likewise
  Schedule schedule = Schedule::kBoth;
};

// What became of the takeover ticks. The counts add up to a status's `human_ticks`.
struct PedalCounts {
  std::int64_t taught = 0;       // used for learning
  std::int64_t idle = 0;         // pauses and taps that were not meant as corrections
  std::int64_t unreachable = 0;  // the policy cannot produce them, so the nearest actions are used
  std::int64_t unusable = 0;     // a camera or a device failed, or the policy failed on the frame
  std::int64_t wrong_rate = 0;   // too far from the policy's rate to be resampled
  std::int64_t discarded = 0;    // in discarded episodes
  std::int64_t lost = 0;         // counted by a robot but never stored
  std::int64_t waiting = 0;      // not examined yet
};

// How learning is going, and what to do next.
struct Diagnosis {
  // "waiting" (for corrections), "improving", "succeeding", "contradictory", "unreachable",
  // "levelled-off" or "needs-unaided"
  std::string kind;
  std::string finding;
  std::string advice;
  std::vector<std::int64_t> episodes;  // the numbers of those to look at
};

struct SessionStatus {
  std::string task;
  std::string policy;
  std::string instruction;
  // "stopped", "collecting" (nothing learned yet), "sft", "q-learning" or "evaluating"
  std::string phase;
  std::int64_t episodes = 0;
  std::int64_t ticks = 0;
  std::int64_t human_ticks = 0;
  std::int64_t missing_ticks = 0;    // made by a robot but never stored
  std::int64_t targets = 0;          // inverted corrections
  std::int64_t unreachable = 0;      // those of them that the policy cannot produce
  std::int64_t recovered = 0;        // policy chunks whose noise was found by inversion
  std::int64_t pending = 0;          // ticks to invert, plus one if there is more to learn
  std::int64_t latest_version = 0;   // of those that were learned
  std::int64_t running_version = 0;  // what robots adopt at their next episode
  bool pinned = false;
  std::int64_t evaluation_episodes = 0;  // that an evaluation still needs, at most
  std::vector<std::string> robots;       // connected now
  std::string problem;                   // why learning is stuck, withheld or behind, if it is
  PedalCounts pedal;
  Diagnosis diagnosis;
  // An estimate. Images that a fork shares count for the task that recorded them.
  std::int64_t disk_bytes = 0;
};

struct ForkRequest {
  std::string task;
  std::string new_task;
  std::string policy;
  std::string instruction;  // by default that of `task`
};

// How a version was made. The database stores these strings and programs compare them.
inline constexpr const char* kPriorOrigin = "prior";  // the frozen policy, with N(0, I) noise
inline constexpr const char* kSftOrigin = "sft";
inline constexpr const char* kQOrigin = "q-learning";
inline constexpr const char* kZeroOrigin = "zero-noise";
inline constexpr const char* kTicketOrigin = "ticket";  // one random noise, used at every replan

struct VersionSummary {
  std::int64_t number = 0;
  std::string origin;
  std::string checksum;
  std::int64_t parent = 0;
  std::int64_t targets_seen = 0;
  std::int64_t episodes_seen = 0;
  std::int64_t episodes = 0;   // that ran it and ended, except aborted and discarded ones
  std::int64_t successes = 0;  // with no takeover
  double success_low = 0;      // the 95% confidence interval of its success rate
  double success_high = 1;
  bool pinned = false;
  bool running = false;
  // The mean share of an episode's ticks that needed no person; 0 for one that did not succeed.
  double autonomy = 0;
  bool pruned = false;  // its weights are gone, so it can be neither run nor pulled
  // The mean of autonomy⁶ over its episodes, which gives much more credit for a brief takeover than
  // for a long one. Only the server uses it, in server/versions/model.h.
  double near_autonomy = 0;
};

// Whether the learner made it. That includes a return to N(0, I) after all data was discarded.
inline bool IsLearned(const VersionSummary& version) {
  return version.number > 0 && version.origin != kZeroOrigin && version.origin != kTicketOrigin;
}

// Whether the learner started from scratch for this version, so that it has no parent.
inline bool IsRestart(const VersionSummary& version) { return version.parent == 0; }

// How well a learned version fits the task's data.
struct Fit {
  std::int64_t version = 0;

  // Mean squared errors in the policy's scaled units, on the newest corrections that were kept out
  // of training. The frozen policy's is with zero noise. Both are 0 if none was held out yet.
  std::int64_t held_out = 0;
  double error = 0;
  double frozen_error = 0;

  double unreachable = 0;  // the share of all corrections that the policy cannot produce

  // The critics' error on unseen episodes, where 1 is no better than a constant. Empty after SFT.
  std::optional<double> critic_loss;

  // The share of the newest corrections that contradict one from another episode, and the two
  // episodes that disagree most.
  double contradicted = 0;
  std::vector<std::int64_t> contradicting_episodes;
};

// Makes robots take turns with some versions while learning is paused.
struct EvaluationRequest {
  std::string task;
  // At most three. By default the best learned one, the frozen policy and zero noise.
  std::vector<std::int64_t> versions;
  std::int64_t episodes = 30;  // for each, at most; 0 ends an evaluation
  // If above zero, this many new constant noises ("tickets") are tried instead of `versions`. Each
  // is dropped at its second failure.
  std::int64_t tickets = 0;
};

struct EpisodeSummary {
  std::string id;
  std::string robot;
  std::string outcome;        // after any relabelling
  std::int64_t version = -1;  // -1 if unknown, as for an import
  std::int64_t ticks = 0;
  std::int64_t human_ticks = 0;
  bool discarded = false;
  std::int64_t number = 0;  // from 1, in the task's order of arrival
};

// Consecutive ticks that share the label `what`.
struct TickRange {
  std::int64_t first = 0;
  std::int64_t ticks = 0;
  std::string what;
};

struct ActionSeries {
  std::string name;
  std::vector<float> values;  // in the robot's units
};

struct CameraTicks {
  std::string name;
  std::vector<std::int64_t> ticks;  // that have a picture from it
};

// What happened in one episode.
struct EpisodeDetail {
  EpisodeSummary episode;
  std::vector<std::int64_t> ticks;    // those that are stored
  std::vector<float> seconds;         // of each, from the first
  std::vector<ActionSeries> actions;  // that were sent on each
  std::vector<TickRange> control;     // "policy", "human", "neither" or "missing"
  std::vector<TickRange> versions;    // the number of the version that planned them

  // Takeover ticks that were not learned as recorded: "idle", "unreachable", "unusable",
  // "policy-failed", "wrong-rate", "discarded" or "waiting". For an unreachable one, the nearest
  // action that the policy can produce is learned.
  std::vector<TickRange> untaught;

  std::vector<std::int64_t> replans;  // each chunk's first tick
  std::vector<CameraTicks> cameras;
};

struct ComparisonRequest {
  std::string task;
  std::string episode;
  std::optional<std::int64_t> version;  // by default the newest learned one
  std::int64_t first_tick = 0;
};

// What the policy would send from an episode's stored observations, `execute` rows at a time.
struct Comparison {
  std::int64_t version = 0;
  std::vector<std::int64_t> ticks;
  std::vector<ActionSeries> frozen;   // with zero noise
  std::vector<ActionSeries> adapted;  // with the version's noise
  std::int64_t next_tick = 0;         // from which to ask for more; 0 at the episode's end
};

struct PulledActor {
  std::int64_t version = 0;
  std::string reason;  // why this version
  std::string file;    // the actor file's bytes
};

struct ImportReport {
  std::int64_t episodes = 0;
  std::int64_t ticks = 0;
  std::int64_t new_ticks = 0;   // the others were already stored
  std::int64_t relabelled = 0;  // stored episodes that were given another outcome
};

}  // namespace nudge
