#include "bench/choice/evaluations.h"

#include <array>
#include <random>

#include "domain/reports.h"
#include "server/versions/sequential.h"

namespace nudge::bench {
namespace {

constexpr std::array kGaps = {0.0, 0.1, 0.2, 0.3, 0.4, 0.5};
constexpr double kGapForErrors = 0.2;

struct Means {
  double episodes = 0;
  double error = 0;  // a tie counts for half
};

// The two take turns. The worse one's rate is drawn from all that the gap allows.
Means Compare(double gap, std::int64_t planned, bool sequential, int evaluations, unsigned seed) {
  std::mt19937 random(seed);
  Means means;
  for (int evaluation = 0; evaluation < evaluations; ++evaluation) {
    const double low = std::uniform_real_distribution(0.0, 1 - gap)(random);
    std::array<Tally, 2> tallies;
    auto& [worse, better] = tallies;
    for (int turn = 0; turn < 2 * planned; ++turn) {
      const int next = (evaluation + turn) % 2;
      ++tallies[next].episodes;
      tallies[next].successes += std::bernoulli_distribution(low + next * gap)(random);
      means.episodes += 0.5 / evaluations;
      if (sequential && (CanDrop(worse, better, planned) || CanDrop(better, worse, planned))) break;
    }
    means.error += (worse.successes > better.successes    ? 1.0
                    : worse.successes == better.successes ? 0.5
                                                          : 0) /
                   evaluations;
  }
  return means;
}

}  // namespace

EvaluationFigures SimulateEvaluations(int evaluations, unsigned seed) {
  const std::int64_t planned = EvaluationRequest().episodes;
  EvaluationFigures figures;
  for (const double gap : kGaps) {
    const Means means = Compare(gap, planned, true, evaluations, seed);
    figures.episodes += means.episodes / kGaps.size();
    if (gap == kGapForErrors) figures.error = means.error;
  }
  do {
    ++figures.fixed_episodes;
  } while (figures.fixed_episodes < planned &&
           Compare(kGapForErrors, figures.fixed_episodes, false, evaluations, seed).error >
               figures.error);
  return figures;
}

}  // namespace nudge::bench
