#include "bench/choice/sessions.h"

#include <algorithm>
#include <cmath>

#include "domain/tick.h"

namespace nudge::bench {
namespace {

constexpr int kEpisodes = 60;
constexpr int kRegretEpisode = 30;
constexpr std::array kPulls = {5, 15, 30, 60};
constexpr int kTicks = 300;

// Each round of learning also moves the success rate by chance, with this deviation.
constexpr double kRoundNoise = 0.02;

double Between(std::mt19937& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

// Goes from one rate to another, and is about two thirds of the way after `episodes`.
auto Curve(double from, double to, double episodes) {
  return [=](int seen) { return to + (from - to) * std::exp(-seen / episodes); };
}

// Zero noise is near the frozen policy, and the learner improves on it.
World Improving(std::mt19937& random, double fastest, double slowest) {
  World world = {.frozen = Between(random, 0.05, 0.6)};
  world.zero_noise = std::clamp(world.frozen + Between(random, -0.15, 0.15), 0.0, 1.0);
  const double end = Between(random, 0.85, 0.98);
  world.learned = Curve(world.frozen, end, Between(random, fastest, slowest));
  return world;
}

// Plays one episode of a version whose true rate is `rate`, and adds it to the version's evidence.
void Play(const World& world, double rate, std::mt19937& random, VersionSummary& version) {
  const auto happens = [&](double chance) { return Between(random, 0, 1) < chance; };
  bool succeeds = happens(rate);
  double helped = happens(world.interferes) ? Between(random, 0.02, 0.2) : 0;
  if (!succeeds && happens(world.rescues)) {
    helped += Between(random, 0.05, 0.5);
    succeeds = happens(0.85);
  }
  const Outcome outcome = succeeds ? Outcome::kSuccess : Outcome::kFailure;
  const int human_ticks = static_cast<int>(helped * kTicks);
  ++version.episodes;
  version.successes += IsUnaidedSuccess(outcome, human_ticks);
  const double autonomy = succeeds ? 1 - static_cast<double>(human_ticks) / kTicks : 0;
  version.autonomy += (autonomy - version.autonomy) / version.episodes;
  version.near_autonomy += (std::pow(autonomy, 6) - version.near_autonomy) / version.episodes;
}

void RunSession(const World& world, const Rule& rule, std::mt19937& random, Figures& sums) {
  std::vector<VersionSummary> versions;
  std::vector<double> rates;
  std::int64_t latest = 0;
  const auto add = [&](const char* origin, double rate, int seen = 0) {
    versions.push_back({.number = std::ssize(versions),
                        .origin = origin,
                        .parent = latest,
                        .episodes_seen = seen});
    rates.push_back(std::clamp(rate, 0.0, 1.0));
    return versions.back().number;
  };
  add(kPriorOrigin, world.frozen);
  double best = std::max(world.frozen, world.zero_noise);
  for (int episode = 1; episode <= kEpisodes; ++episode) {
    const std::optional<std::int64_t> next = rule.next(versions);
    const std::int64_t number = next ? *next : add(kZeroOrigin, world.zero_noise);
    sums.wasted += (rates[number] < best - 0.3 ? 1.0 : 0) / kEpisodes;
    Play(world, rates[number], random, versions[number]);

    // No rule can know which round was lucky, so the best candidate is judged without that noise.
    best = std::max(best, world.learned(episode));
    latest =
        add(kSftOrigin, world.learned(episode) + std::normal_distribution(0.0, kRoundNoise)(random),
            episode);
    if (std::ranges::count(kPulls, episode) == 0) continue;
    const double pulled = rates[rule.pull(versions)];
    sums.harmful += (pulled < world.frozen - 0.1 ? 1.0 : 0) / kPulls.size();
    if (episode == kRegretEpisode) sums.regret += best - pulled;
  }
}

}  // namespace

std::vector<Scenario> Scenarios() {
  return {{"quick", [](std::mt19937& random) { return Improving(random, 3, 8); }},
          {"slow", [](std::mt19937& random) { return Improving(random, 20, 50); }},
          {"bad_start",
           [](std::mt19937& random) {
             World world = Improving(random, 4, 10);
             const int delay = static_cast<int>(Between(random, 4, 12));
             const double start = Between(random, 0, 0.1);
             const auto rise = Curve(start, world.learned(1000), Between(random, 4, 10));
             world.learned = [=](int seen) { return seen < delay ? start : rise(seen - delay); };
             return world;
           }},
          {"harms",
           [](std::mt19937& random) {
             World world = {.frozen = Between(random, 0.7, 0.95)};
             world.zero_noise = std::min(1.0, world.frozen + Between(random, -0.2, 0.05));
             const double end = world.frozen - Between(random, 0.25, 0.6);
             world.learned = Curve(world.frozen, end, Between(random, 1, 6));
             return world;
           }},
          {"zero_noise_best",
           [](std::mt19937& random) {
             World world = {.frozen = Between(random, 0, 0.6),
                            .zero_noise = Between(random, 0.8, 1)};
             const double end = world.zero_noise - Between(random, 0.15, 0.5);
             world.learned = Curve(world.frozen, end, Between(random, 3, 20));
             return world;
           }},
          {"collapses",
           [](std::mt19937& random) {
             World world = Improving(random, 3, 8);
             const int when = static_cast<int>(Between(random, 12, 28));
             const double after = Between(random, 0, 0.2);
             world.learned = [=, before = world.learned](int seen) {
               return seen < when ? before(seen) : after;
             };
             return world;
           }},
          {"interference", [](std::mt19937& random) {
             World world = Improving(random, 3, 20);
             if (Between(random, 0, 1) < 0.5) {  // half of the time there is nothing to gain
               world.frozen = Between(random, 0.6, 0.9);
               world.zero_noise = world.frozen + Between(random, -0.2, 0.1);
               world.learned = Curve(world.frozen, world.frozen - Between(random, 0, 0.4), 5);
             }
             world.interferes = Between(random, 0.55, 0.85);
             return world;
           }}};
}

Figures Simulate(const Scenario& scenario, const Rule& rule, int sessions, unsigned seed) {
  Figures sums;
  for (int session = 0; session < sessions; ++session) {
    std::seed_seq seeds = {seed, static_cast<unsigned>(session)};
    std::mt19937 random(seeds);
    RunSession(scenario.draw(random), rule, random, sums);
  }
  return {sums.harmful / sessions, sums.regret / sessions, sums.wasted / sessions};
}

}  // namespace nudge::bench
