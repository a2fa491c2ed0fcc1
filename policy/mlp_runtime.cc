#include "policy/mlp_runtime.h"

#include <map>

#include "dense/mlp.h"
#include "domain/status_macros.h"
#include "policy/runtime.h"

namespace nudge {
namespace {

Matrix MlpVelocity(const Mlp& network, const Matrix& x, const Matrix& states, float t) {
  Matrix input(x.rows(), x.cols() + states.cols() + 1);
  input << x, states, Matrix::Constant(x.rows(), 1, t);
  Matrix velocity(x.rows(), x.cols());
  network.Forward(input.data(), static_cast<int>(x.rows()), velocity.data());
  return velocity;
}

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
  return Policy::Create(std::move(bundle), std::make_shared<StateRuntime>(
                                               std::bind_front(MlpVelocity, std::move(network))));
}

}  // namespace nudge
