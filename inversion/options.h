// The plain settings of sampling and inversion, for code that has no need of Eigen.
#pragma once

namespace nudge {

// How a policy integrates its velocity, in equal steps from t_noise to t_action (either way).
struct Sampler {
  enum class Method { kEuler, kMidpoint };

  Method method = Method::kEuler;
  int steps = 10;
  double t_noise = 0;
  double t_action = 1;

  int calls_per_step() const { return method == Method::kEuler ? 1 : 2; }
  int calls_per_decode() const { return steps * calls_per_step(); }
};

struct InversionOptions {
  // Above zero, exactly this many plain iterations a step replace the default solver.
  int plain_iterations = 0;

  // A step is solved when its residual's RMS is below this. The accepted iterate is one
  // contraction better still, so the round-trip MSE ends far below its square.
  float tolerance = 1e-2f;

  // A row with a larger round-trip MSE is rescued, until it gets there or has spent as many more
  // calls as this many decodes take.
  float good_error = 1e-3f;
  int rescue_decodes = 7;
};

// The solver of UniSteer (arXiv 2605.10821).
inline constexpr InversionOptions kPaperSolver = {.plain_iterations = 16};

}  // namespace nudge
