#include "policy/aoti_package.h"

#include "domain/file.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::HasSubstr;

class PackageTest : public testing::Test {
 protected:
  void SetUp() override {
    WriteLinearBundle(folder_ / "policy");
    bundle_ = Bundle::Read(folder_ / "policy").value();
    bundle_.runtime = "aoti";
    bundle_.runtime_settings = {{"package", "velocity.pt2"}};
    ASSERT_OK(WriteFile(folder_ / "policy/velocity.pt2", ""));
  }

  static PackageHost With(std::set<std::string> extensions) {
    extensions.insert({"avx2", "fma", "f16c"});
    return {"2.10", "cpu", "x86_64", extensions};
  }

  PackageMetadata Exported(const PackageHost& host, const std::string& vectors) const {
    PackageMetadata metadata = PackageLabels(bundle_.spec, host);
    metadata.insert({{"AOTI_DEVICE_KEY", host.device},
                     {"AOTI_MACHINE", host.machine},
                     {"AOTI_CPU_ISA", vectors}});
    return metadata;
  }

  std::string Problem(const PackageMetadata& metadata, const PackageHost& host) const {
    return Refusal(CheckPackage(bundle_, host, [&](const std::string&) { return metadata; }));
  }

  TempFolder folder_;
  Bundle bundle_;
};

TEST_F(PackageTest, NeedsEveryExtensionOfTheProcessorThatCompiledIt) {
  const PackageMetadata package = Exported(With({"avxvnni", "bmi2"}), "AVX2");
  EXPECT_EQ(Problem(package, With({"avxvnni", "bmi2", "gfni"})), "");
  EXPECT_THAT(Problem(package, With({"bmi2"})),
              HasSubstr("this one lacks (avxvnni); run nudge.export again on this machine"));
}

TEST_F(PackageTest, IsRefusedOnAnotherArchitectureOrTorch) {
  const PackageMetadata package = Exported(With({}), "AVX2");
  EXPECT_THAT(Problem(package, {"2.10", "cpu", "aarch64"}), HasSubstr("'x86_64', not 'aarch64'"));
  EXPECT_THAT(Problem(package, PackageHost::Here("2.11.0+cpu", "cpu", "AVX2")),
              HasSubstr("'2.10', not '2.11'"));
}

TEST_F(PackageTest, FromTheFirstReleaseNeedsOnlyVectorsAsWide) {
  PackageMetadata package = Exported(With({}), "AVX512 AVX512_VNNI AMX_TILE");
  package.erase("nudge.cpu");
  EXPECT_EQ(Problem(package, With({"avx512f", "avx512dq", "avx512bw", "avx512vl"})), "");
  EXPECT_THAT(Problem(package, With({})), HasSubstr("avx512f"));
}

}  // namespace
}  // namespace nudge::test
