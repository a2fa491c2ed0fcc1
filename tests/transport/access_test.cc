#include <google/protobuf/descriptor.h>

#include <fstream>
#include <future>

#include "domain/file.h"
#include "nudge/v1/operator.pb.h"
#include "tests/support/fixtures.h"
#include "transport/authorizer.h"
#include "transport/credentials.h"
#include "transport/gate.h"
#include "transport/issuing.h"

namespace nudge::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class AccessTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(CreateAccess(access_, {}, {{"ada", Role::kOperator}, {"arm", Role::kRobot}}, out_));
  }

  std::string TokenOf(const std::string& name) const {
    return Credentials::Read(CredentialsFile(out_, {name})).value().token;
  }

  TempFolder folder_;
  AccessFolder access_{folder_ / "access"};
  fs::path out_ = folder_ / "out";
};

TEST_F(AccessTest, AnOpenGateFollowsTheTokensOneByOne) {
  const Gate gate = Gate::Open(access_.path).value();
  EXPECT_EQ(gate.Identify(TokenOf("ada")).value().role, Role::kOperator);
  EXPECT_EQ(gate.Identify(TokenOf("arm")).value().name, "arm");
  ASSERT_OK(IssueTokens(access_, {{"arm-2", Role::kRobot}}, out_));
  ASSERT_OK(RevokeToken(access_, "arm"));
  EXPECT_EQ(gate.Identify(TokenOf("arm-2")).value().role, Role::kRobot);
  for (const std::string& token : {TokenOf("arm"), TokenOf("ada") + "0", std::string()}) {
    EXPECT_TRUE(absl::IsUnauthenticated(gate.Identify(token).status()));
  }
  std::ofstream(access_.tokens(), std::ios::app) << "half a line\n";
  EXPECT_TRUE(absl::IsUnavailable(gate.Identify(TokenOf("ada")).status()));
}

TEST_F(AccessTest, WhatAWorkerIsShownDoesNotOpenTheServer) {
  const std::string shown = TokenForWorkers(TokenOf("ada"));
  ASSERT_OK(Gate::Open(access_.worker().path).value().Identify(shown));
  EXPECT_FALSE(Gate::Open(access_.path).value().Identify(shown).ok());
}

TEST_F(AccessTest, TheServerKeepsNoClientsTokenAndNoClientHasAKey) {
  for (const fs::path& file : fs::recursive_directory_iterator(access_.path)) {
    if (fs::is_directory(file)) continue;
    EXPECT_THAT(ReadFile(file).value(), Not(HasSubstr(TokenOf("arm"))));
    EXPECT_THAT(ReadFile(file).value(), Not(HasSubstr(TokenForWorkers(TokenOf("arm")))));
  }
  EXPECT_THAT(ReadFile(out_ / "arm.credentials").value(), Not(HasSubstr("PRIVATE KEY")));
  for (const fs::path& secret : {access_.path, access_.key(), access_.worker().key(),
                                 access_.own_credentials(), out_ / "arm.credentials"}) {
    EXPECT_EQ(fs::status(secret).permissions() & ~fs::perms::owner_all, fs::perms::none) << secret;
  }
}

TEST_F(AccessTest, AFailureIssuesNothingAndReplacesNothing) {
  const std::string before = ReadFile(access_.tokens()).value() + TokenOf("arm");
  EXPECT_THAT(Refusal(IssueTokens(access_, {{"new"}, {"arm"}}, out_)), HasSubstr("has a token"));
  EXPECT_THAT(Refusal(IssueTokens(access_, {{"../up"}}, out_)), HasSubstr("cannot name a token"));
  EXPECT_THAT(Refusal(CreateAccess(access_, {}, {}, out_)), HasSubstr("not empty"));
  EXPECT_THAT(Refusal(CreateAccess({folder_ / "b"}, {}, {{"arm"}}, out_)), HasSubstr("exists"));
  EXPECT_THAT(Refusal(CreateAccess({folder_ / "b"}, {"lab:80"}, {}, out_)), HasSubstr("no port"));
  EXPECT_THAT(Refusal(RevokeToken(access_, "new")), HasSubstr("no token has that name"));
  EXPECT_EQ(ReadFile(access_.tokens()).value() + TokenOf("arm"), before);
  EXPECT_FALSE(fs::exists(out_ / "new.credentials"));
  EXPECT_TRUE(fs::is_empty(folder_ / "b"));
}

TEST_F(AccessTest, ChangesAtTheSameTimeAllCount) {
  std::vector<std::future<absl::Status>> changes(8);
  for (int i = 0; i < 8; ++i) {
    changes[i] = std::async(std::launch::async, [this, i] {
      if (i == 4) return RevokeToken(access_, "arm");
      return IssueTokens(access_, {{std::to_string(i)}}, out_);
    });
  }
  for (auto& change : changes) ASSERT_OK(change.get());
  EXPECT_EQ(TokenList::Read(access_.tokens()).value().holders().size(), 2 + 7);
}

TEST_F(AccessTest, AKeyMustBePrivateAndMatchTheCertificate) {
  fs::permissions(access_.key(), fs::perms::others_read, fs::perm_options::add);
  EXPECT_THAT(Refusal(Gate::Open(access_.path)), HasSubstr("chmod 600"));
  fs::rename(access_.worker().key(), access_.key());
  EXPECT_THAT(Refusal(Gate::Open(access_.path)), HasSubstr("is not the key of"));
}

TEST(Authorizer, OnlyOperatorsMayOperateOrCallWhatIsUnknown) {
  const auto* service = v1::TaskRequest::descriptor()->file()->FindServiceByName("OperatorService");
  std::vector<std::string> methods = {"", "/nudge.v1.LaterService/Move"};
  for (int i = 0; i < service->method_count(); ++i) {
    methods.push_back("/nudge.v1.OperatorService/" + std::string(service->method(i)->name()));
  }
  for (const std::string& method : methods) {
    EXPECT_TRUE(MayCall(Role::kOperator, method)) << method;
    EXPECT_EQ(MayCall(Role::kRobot, method), method.ends_with("/GetSession")) << method;
    EXPECT_FALSE(MayCall(Role::kServer, method)) << method;
  }
  EXPECT_FALSE(MayCall(Role::kServer, "/nudge.v1.RobotService/Connect"));
}

}  // namespace
}  // namespace nudge::test
