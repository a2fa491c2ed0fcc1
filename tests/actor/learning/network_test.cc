#include "actor/learning/network.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/allclose.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/randn.h>

#include "actor/actor.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

class NetworkTest : public testing::Test {
 protected:
  // A few steps, since the last layer starts at zero.
  NetworkTest() {
    for (int i = 0; i < 5; ++i) {
      network_.Descend(network_.Forward(x_).sub(at::randn({7, 8}, random_)), 0.05f);
    }
  }

  static std::vector<at::Tensor> Parameters(const Network& network) {
    TensorFile file;
    network.Save("", file);
    std::vector<at::Tensor> parameters;
    for (const std::string layer : {"layers.0.", "layers.1.", "layers.2."}) {
      const auto weight = file.Floats(layer + "weight", {kAnySize, kAnySize}).value();
      const auto bias = file.Floats(layer + "bias", {kAnySize}).value();
      parameters.push_back(Borrow(weight.values, weight.shape[0]).clone().requires_grad_());
      parameters.push_back(Borrow(bias.values, 1)[0].clone().requires_grad_());
    }
    return parameters;
  }

  static at::Tensor Reference(const std::vector<at::Tensor>& p, const at::Tensor& x) {
    return at::linear(at::linear(at::linear(x, p[0], p[1]).relu(), p[2], p[3]).relu(), p[4], p[5]);
  }

  at::Generator random_ = at::detail::createCPUGenerator(1);
  Network network_{2, 32, 8, at::kCPU, random_};
  at::Tensor x_ = at::randn({7, 2}, random_);
};

TEST_F(NetworkTest, TheEigenActorEqualsLibTorch) {
  const PolicySpec policy = LinearPolicy().spec();
  TensorFile tensors = Actor::PriorTensors(policy);
  network_.Save("", tensors);
  tensors.Put("input.mean", {2}, std::vector(2, 0.5f));
  tensors.Put("input.gain", {2}, std::vector(2, 2.f));
  const Actor actor = Actor::Parse(Actor::Seal(tensors, "reach", 1, policy)).value();
  const std::vector<float> mean = actor.Mean({x_.data_ptr<float>(), 14}).value();
  const at::Tensor expected = Reference(Parameters(network_), x_.sub(0.5).mul(2));
  EXPECT_GT(expected.abs().mean().item<float>(), 0.1);
  EXPECT_TRUE(at::allclose(Borrow(mean, 7), expected, 1e-5, 1e-5));
}

TEST_F(NetworkTest, ItsGradientsAreAutograds) {
  // With no history, Adam's first step moves each parameter by the rate against its gradient.
  Network fresh(2, 32, 8, at::kCPU, random_);
  TensorFile weights;
  network_.Save("", weights);
  ASSERT_TRUE(fresh.Restore("", weights).ok());
  const std::vector<at::Tensor> before = Parameters(fresh);
  const at::Tensor gradient = at::randn({7, 8}, random_);
  Reference(before, x_).backward(gradient);

  fresh.Forward(x_);
  fresh.Descend(gradient, 0.1f);
  const std::vector<at::Tensor> after = Parameters(fresh);
  for (std::size_t i = 0; i < before.size(); ++i) {
    EXPECT_TRUE(at::allclose(before[i].sub(after[i]), before[i].grad().sign().mul(0.1), 0, 1e-3))
        << i;
  }
}

}  // namespace
}  // namespace nudge::test
