#include "actor/learning/teacher.h"

#include <ATen/CPUGeneratorImpl.h>

#include <cmath>

#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

at::Tensor Column(const std::vector<float>& values) {
  return Borrow(values, std::ssize(values)).clone();
}

class TeacherTest : public testing::Test {
 protected:
  float Taught(const WeightedExamples& examples, float feature) const {
    at::Generator random = at::detail::createCPUGenerator(1);
    return Teacher(examples, nullptr, scaling_, options_, random)
        .Predict(Column({feature}))
        .item<float>();
  }

  const InputScaling scaling_ = {Column({0})[0], Column({1})[0], Column({1})[0]};
  const LearnerOptions options_;
};

TEST_F(TeacherTest, OneExampleGivesTheClosedForm) {
  const WeightedExamples examples = {Column({1}), Column({2}), Column({0.5})[0]};
  const float shrunk = 2 / (1 + options_.example_variance / 0.5f);
  EXPECT_NEAR(Taught(examples, 1), shrunk, 1e-3);
  EXPECT_NEAR(Taught(examples, 7), shrunk * std::exp(-6 / options_.kernel_length), 1e-3);
}

TEST_F(TeacherTest, ARobotThatStoodStillFarOutIsNoTrouble) {
  std::vector<float> features(1000);
  for (std::size_t i = 0; i < features.size(); ++i) features[i] = 9 + 1e-6f * i;
  const at::Tensor ones = Column(std::vector(features.size(), 1.f));
  EXPECT_NEAR(Taught({Column(features), ones, ones.squeeze(1).mul(100)}, 9), 1, 0.05);
}

}  // namespace
}  // namespace nudge::test
