#include "policy/runtime.h"

#include "inversion/sampler.h"

namespace nudge {
namespace {

class StateField : public VelocityField {
 public:
  StateField(const StateRuntime::Network& network, Matrix states)
      : network_(network), states_(std::move(states)) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    return x.rows() == 0 ? x : network_(x, RowsOf(states_, contexts), t);
  }

 private:
  const StateRuntime::Network& network_;
  Matrix states_;
};

}  // namespace

absl::StatusOr<Encoding> StateRuntime::Encode(std::span<const Observation> observations,
                                              const std::string& /*instruction*/) const {
  Matrix states(observations.size(), observations.empty() ? 0 : observations[0].state.size());
  for (Eigen::Index row = 0; row < states.rows(); ++row) {
    std::ranges::copy(observations[row].state, states.row(row).data());
  }
  return Encoding{states, std::make_unique<StateField>(network_, states)};
}

}  // namespace nudge
