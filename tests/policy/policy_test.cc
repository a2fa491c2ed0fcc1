#include "domain/file.h"
#include "policy/mlp_runtime.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

class PolicyTest : public testing::Test {
 protected:
  PolicyTest() { WriteLinearBundle(bundle_); }

  absl::StatusOr<Policy> Load() const {
    auto bundle = Bundle::Read(bundle_);
    return bundle.ok() ? LoadMlpPolicy(*bundle) : bundle.status();
  }

  std::string RefusalAfter(const std::string& from, const std::string& to) const {
    WriteLinearBundle(bundle_);
    Edit(bundle_ / "policy.json", from, to);
    return Refusal(Load());
  }

  TempFolder folder_;
  std::filesystem::path bundle_ = folder_ / "bundle";
};

TEST_F(PolicyTest, TheCheckCatchesAWrongSamplerOrScaling) {
  const auto caught = HasSubstr("where its own sampler gave");
  EXPECT_THAT(RefusalAfter(R"("steps": 10)", R"("steps": 5)"), caught);
  EXPECT_THAT(RefusalAfter("euler", "midpoint"), caught);
  EXPECT_THAT(RefusalAfter(R"("t_noise": 0, "t_action": 1)", R"("t_noise": 1, "t_action": 0)"),
              caught);
  EXPECT_THAT(RefusalAfter("{", R"({"scaling": {"offset": [0, 0], "scale": [1, 2]},)"), caught);
}

TEST_F(PolicyTest, NamesWhatIsWrongInTheDescription) {
  EXPECT_THAT(RefusalAfter(R"("horizon": 4,)", ""), HasSubstr("'horizon' is missing"));
  EXPECT_THAT(RefusalAfter(R"("execute": 2)", R"("execute": 5)"), HasSubstr("from 1 to 4"));
  EXPECT_THAT(RefusalAfter("10,", R"("10",)"), HasSubstr("'control_hz' must be a number"));
  EXPECT_THAT(RefusalAfter("{", R"({"limts": 1,)"), HasSubstr("unknown key 'limts'"));
  EXPECT_THAT(RefusalAfter(R"("format": 1)", R"("format": 2)"), HasSubstr("upgrade nudge"));
  EXPECT_THAT(RefusalAfter(R"("y")", R"("x")"), HasSubstr("'x' twice"));
  EXPECT_THAT(RefusalAfter("weights.", "../weights."), HasSubstr("in the bundle's folder"));
  EXPECT_THAT(RefusalAfter("{", std::string(100000, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(RefusalAfter("}}", "},}"), HasSubstr("line 5"));
}

TEST_F(PolicyTest, TheFingerprintIgnoresLayoutAndWeightsButNotContent) {
  const std::string original = Bundle::Read(bundle_)->spec.fingerprint;
  std::filesystem::remove(bundle_ / "weights.safetensors");
  Edit(bundle_ / "policy.json", "{\n", "\xef\xbb\xbf{\r\n\t");
  Edit(bundle_ / "policy.json", R"("t_action": 1)", R"("t_action": 1.0)");
  EXPECT_EQ(Bundle::Read(bundle_).value().spec.fingerprint, original);
  Edit(bundle_ / "policy.json", R"("execute": 2)", R"("execute": 3)");
  EXPECT_NE(Bundle::Read(bundle_).value().spec.fingerprint, original);
}

TEST_F(PolicyTest, InvertsAShortWindowInTheRobotsUnits) {
  Edit(bundle_ / "policy.json", "{",
       R"({"scaling": {"offset": [1, 0], "scale": [2, 10]}, "relative": {"dy": "y"},)");
  TensorFile check = TensorFile::Read(bundle_ / "check.safetensors").value();
  std::vector<float> actions = check.Floats("actions", {1, 4, 2})->values;
  for (int i = 0; i < 8; ++i) actions[i] = i % 2 ? actions[i] * 10 - 1 : actions[i] * 2 + 1;
  check.Put("actions", {1, 4, 2}, actions);
  ASSERT_OK(check.Write(bundle_ / "check.safetensors"));
  const Policy policy = Load().value();

  const Demonstrated window = {{.state = {0.2f, 0.4f}}, {1.5f, 3, 2, 4}};
  const Inverted result = policy.Invert({&window, 1})->front();
  EXPECT_NEAR(result.noise[1], ((3 - 0.4f) / 10 - (1 - kKept) * 0.4f) / kKept, 0.02);
  EXPECT_EQ(result.features, window.observation.state);
  // In the other rows, the delta is the policy's own and the position stays where it was left.
  const float own = policy.Continuation(window.observation, "").value()[0];
  EXPECT_THAT(policy.Decode({&window.observation, 1}, result.noise).value(),
              Pointwise(FloatNear(0.05f), {1.5f, 3.f, 2.f, 4.f, own, 4.f, own, 4.f}));
}

}  // namespace
}  // namespace nudge::test
