#include "policy/mlp_runtime.h"

#include <map>

#include "dense/mlp.h"
#include "domain/status_macros.h"
#include "policy/runtime.h"

namespace nudge {
namespace {

class MlpField : public VelocityField {
 public:
  MlpField(const Mlp& network, Matrix states) : network_(network), states_(std::move(states)) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    input_.resize(x.rows(), x.cols() + states_.cols() + 1);
    for (Eigen::Index row = 0; row < x.rows(); ++row) {
      input_.row(row) << x.row(row), states_.row(contexts[row]), t;
    }
    Matrix velocity(x.rows(), x.cols());
    network_.Forward(input_.data(), static_cast<int>(x.rows()), velocity.data());
    return velocity;
  }

 private:
  const Mlp& network_;
  Matrix states_;
  Matrix input_;
};

class MlpRuntime : public Runtime {
 public:
  explicit MlpRuntime(Mlp network) : network_(std::move(network)) {}

  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& /*instruction*/) const override {
    const Matrix states = StatesOf(observations);
    return Encoding{states, std::make_unique<MlpField>(network_, states)};
  }

 private:
  Mlp network_;
};

absl::StatusOr<Activation> ActivationOf(const Bundle& bundle) {
  const std::map<std::string, Activation> known = {{"gelu", Activation::kGelu},
                                                   {"relu", Activation::kRelu},
                                                   {"silu", Activation::kSilu},
                                                   {"tanh", Activation::kTanh}};
  const auto name = bundle.runtime_settings.find("activation");
  if (name == bundle.runtime_settings.end() || !known.contains(name->second)) {
    return Invalid("'mlp.activation' must be gelu, relu, silu or tanh");
  }
  return known.at(name->second);
}

}  // namespace

absl::StatusOr<Policy> LoadMlpPolicy(Bundle bundle) {
  const PolicySpec& spec = bundle.spec;
  const std::string description = (bundle.folder / "policy.json").string();
  if (bundle.runtime != "mlp") {
    return Invalid(description, ": the runtime is '", bundle.runtime, "', not 'mlp'");
  }
  if (!spec.cameras.empty() || spec.feature_size != spec.state_size()) {
    return Invalid(description,
                   ": the mlp runtime takes no cameras, and its features are the state");
  }
  NUDGE_ASSIGN_OR_RETURN(const Activation activation, At(description, ActivationOf(bundle)));
  NUDGE_ASSIGN_OR_RETURN(const auto path, bundle.RuntimeFile("weights"));
  NUDGE_ASSIGN_OR_RETURN(const TensorFile weights, TensorFile::Read(path));
  NUDGE_ASSIGN_OR_RETURN(
      Mlp network, At(path.string(), Mlp::Read(weights, spec.noise_size() + spec.state_size() + 1,
                                               spec.noise_size(), activation)));
  return Policy::Create(std::move(bundle), std::make_shared<MlpRuntime>(std::move(network)));
}

}  // namespace nudge
