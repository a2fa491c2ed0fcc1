// Simulated evaluations of two versions, which stop early by the server's own rule.
#pragma once

namespace nudge::bench {

struct EvaluationFigures {
  double episodes = 0;     // the mean for each version, over gaps of 0 to 50 points
  double error = 0;        // how often the worse version ends ahead, at a gap of 20 points
  int fixed_episodes = 0;  // the fewest with which a test of fixed length errs no more often
};

EvaluationFigures SimulateEvaluations(int evaluations, unsigned seed);

}  // namespace nudge::bench
