#include "server/registry/task_registry.h"

#include <atomic>
#include <future>
#include <thread>

#include "actor/actor.h"
#include "server/tasks/task_name.h"
#include "server/versions/publishing.h"
#include "tests/support/fixtures.h"

namespace nudge::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kComposed = "caf\u00e9";
constexpr const char* kDecomposed = "cafe\u0301";

struct CountingRobot : Subscriber {
  explicit CountingRobot(std::atomic<int>& updated) : updated(updated) {}
  void Follow(std::shared_ptr<const Directive> directive) override {
    if (directive->version == 1) ++updated;
  }
  void Warn(const std::string& /*problem*/) override {}
  std::atomic<int>& updated;
};

class TaskRegistryTest : public testing::Test {
 protected:
  void SetUp() override {
    WriteLinearBundle(folder_ / "policy");
    catalog_ = Catalog::Load({folder_ / "policy"}, "cpu", {}).value();
    database_ = storage::Database::Open(folder_ / "data").value();
    registry_.emplace(*database_, catalog_);
  }

  // Stores the name as it is given, with a small version 0 and a version 1 of 2.4 MB.
  const Task* Add(const std::string& name) {
    const PolicySpec& spec = catalog_.Named("linear").value()->spec();
    const absl::Status added = database_->Write([&](storage::Connection& sql) {
      storage::Task task = {0, name, spec.name, spec.fingerprint};
      task.id = storage::AddTask(sql, task).value();
      TensorFile tensors = Actor::PriorTensors(spec);
      AddNextVersion(sql, task, spec, tensors, {.origin = kPriorOrigin}).value();
      tensors.Put("padding", {600'000}, std::vector(600'000, 0.0f));
      AddNextVersion(sql, task, spec, tensors, {.origin = kPriorOrigin}).value();
      return storage::Pin(sql, task.id, 0);
    });
    EXPECT_EQ(added, absl::OkStatus());
    EXPECT_EQ(registry_->Load(), absl::OkStatus());
    return registry_->Find(name).value();
  }

  absl::Status Push(const Task& task) {
    NUDGE_RETURN_IF_ERROR(
        database_->Write([&](storage::Connection& sql) { return storage::Pin(sql, task.id, 1); }));
    return registry_->Refresh(task);
  }

  TempFolder folder_;
  Catalog catalog_;
  std::unique_ptr<storage::Database> database_;
  std::optional<TaskRegistry> registry_;
};

TEST_F(TaskRegistryTest, NoTaskWaitsForAnothersPush) {
  constexpr int kFleet = 6000;  // a minute's push, which is cut short below
  const Task& crowded = *Add("crowded");
  const Task& quiet = *Add("quiet");
  std::atomic<int> fleet_updated = 0;
  std::atomic<int> lone_updated = 0;
  std::vector fleet(kFleet, CountingRobot(fleet_updated));
  CountingRobot lone(lone_updated);
  for (CountingRobot& robot : fleet) registry_->Join(crowded, "arm", robot);
  registry_->Join(quiet, "arm", lone);

  auto push = std::async(std::launch::async, [&] { return Push(crowded); });
  while (fleet_updated == 0) std::this_thread::yield();
  EXPECT_EQ(Push(quiet), absl::OkStatus());
  EXPECT_EQ(Add("new")->name, "new");
  EXPECT_EQ(lone_updated, 1);
  EXPECT_LT(fleet_updated, kFleet);

  for (CountingRobot& robot : fleet) registry_->Leave(crowded, robot);
  ASSERT_OK(push.get());
}

TEST(TaskName, SpellingsThatLookAlikeHaveOneNormalForm) {
  for (const char* name : {kComposed, kDecomposed, " caf\u00e9 ", "\ufeffcafe\u0301\u00a0"}) {
    EXPECT_EQ(NormalTaskName(name).value(), kComposed);
  }
  EXPECT_EQ(NormalTaskName("Pick  up").value(), "Pick  up");
  EXPECT_THAT(Refusal(NormalTaskName(" \u3000")), HasSubstr("is empty"));
}

TEST_F(TaskRegistryTest, ATaskStoredInAnotherFormIsFoundByAnySpelling) {
  const Task* stored = Add("cafe\u0301 ");
  EXPECT_EQ(registry_->Find(kComposed).value(), stored);
  EXPECT_EQ(registry_->Find(kDecomposed).value(), stored);
  EXPECT_TRUE(absl::IsNotFound(registry_->Find("cafe").status()));
}

TEST_F(TaskRegistryTest, StoredTasksThatLookAlikeAllStayReachableAndNoneIsGuessed) {
  const std::vector<std::string> names = {kComposed, kDecomposed, "caf\u00e9 "};
  for (const std::string& name : names) Add(name);
  for (const std::string& name : names) EXPECT_EQ(registry_->Find(name).value()->name, name);
  EXPECT_THAT(Refusal(registry_->Find(" caf\u00e9")),
              AllOf(HasSubstr("could mean 3 tasks"), HasSubstr(R"($'cafe\314\201')")));
}

}  // namespace
}  // namespace nudge::test
