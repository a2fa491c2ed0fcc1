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

  // A step is solved when its residual's RMS is below this. The solver then takes one more iterate,
  // which costs no call, so the round-trip MSE ends far below the square of this.
  float tolerance = 1e-2f;

  // A row with a larger round-trip MSE gets extra attempts (Rescue in invert.cc). They end when the
  // error is below this, or when they have cost as many calls as `rescue_decodes` decodes.
  float good_error = 1e-3f;
  int rescue_decodes = 7;
};

// The solver of UniSteer (arXiv 2605.10821).
inline constexpr InversionOptions kPaperSolver = {.plain_iterations = 16};

}  // namespace nudge
