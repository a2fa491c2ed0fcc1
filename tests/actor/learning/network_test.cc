#include "actor/learning/network.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/allclose.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/randn.h>

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

TEST(Network, ItsGradientsAreAutograds) {
  at::Generator random = at::detail::createCPUGenerator(1);
  const auto layer = [&](int inputs, int outputs) {
    return Layer{at::randn({outputs, inputs}, random), at::randn({outputs}, random)};
  };
  const Layers start = {layer(2, 32), layer(32, 16), layer(16, 8)};
  Network network(start);
  const at::Tensor x = at::randn({7, 2}, random);
  const at::Tensor gradient = at::randn({7, 8}, random);
  at::Tensor y = x;
  for (const auto& [weight, bias] : start) {
    y = at::linear(y.is_same(x) ? y : y.relu(), weight.requires_grad_(), bias.requires_grad_());
  }
  y.backward(gradient);
  EXPECT_TRUE(at::allclose(network.Forward(x), y, 1e-5, 1e-4));

  // With no history, Adam's first step moves each parameter by the rate against its gradient.
  network.Descend(gradient, 0.1f);
  const auto moved = [](const at::Tensor& before, const at::Tensor& after) {
    return at::allclose(before.sub(after), before.grad().sign().mul(0.1), 0, 1e-3);
  };
  for (std::size_t i = 0; i < start.size(); ++i) {
    EXPECT_TRUE(moved(start[i].weight, network.layers()[i].weight)) << i;
    EXPECT_TRUE(moved(start[i].bias, network.layers()[i].bias)) << i;
  }
}

}  // namespace
}  // namespace nudge::test
