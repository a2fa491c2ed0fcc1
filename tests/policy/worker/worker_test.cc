#include <array>
#include <atomic>
#include <future>
#include <mutex>
#include <semaphore>
#include <thread>

#include "client/worker_plan.h"
#include "domain/status_macros.h"
#include "policy/worker/service.h"
#include "policy/worker_runtime.h"
#include "tests/support/rig.h"
#include "transport/issuing.h"
#include "transport/listen_address.h"

namespace nudge::test {
namespace {

using testing::Each;
using testing::Field;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Lt;
using testing::Pointwise;

// The linear policy of the fixtures, in a worker on a thread.
class Worker : public HostedPolicy {
 public:
  explicit Worker(const Bundle& bundle,
                  const WorkerServiceOptions& options = {.listen = "127.0.0.1:0"})
      : service(WorkerService::Start(bundle, *this, options).value()),
        thread_([this](const std::stop_token& stop) {
          service->Run([&] { return stop.stop_requested(); });
        }) {}

  absl::StatusOr<Encoded> Encode(const Observation& observation, const std::string&) override {
    if (const std::lock_guard lock(mutex_); observation.state[1] == 0) {
      encoded_.push_back(observation.state[0]);
    }
    if (observation.state[0] == kBlocks) gate.acquire();
    const auto context = std::make_shared<std::vector<float>>(observation.state);
    contexts_.push_back(context);
    return Encoded{context, observation.state};
  }

  absl::StatusOr<Matrix> Velocity(std::span<const Context> contexts, const Matrix& x,
                                  float) override {
    most_kept = std::max<int>(most_kept, std::ranges::count(contexts_, false, &Kept::expired));
    Matrix velocity = -gain * x;
    for (Eigen::Index i = 0; i < x.size(); ++i) {
      const auto& state = *static_cast<std::vector<float>*>(contexts[i / x.cols()].get());
      velocity.data()[i] += state[i % 2];
    }
    return velocity;
  }

  // The x of each observation that it encoded, but for the check file's.
  std::vector<float> encoded() {
    const std::lock_guard lock(mutex_);
    return encoded_;
  }

  static constexpr float kBlocks = -1;  // an x whose encoding waits for the gate
  std::counting_semaphore<> gate{0};
  std::atomic<float> gain = 1;
  std::atomic<int> most_kept = 0;

 private:
  using Kept = std::weak_ptr<void>;

  std::mutex mutex_;
  std::vector<float> encoded_;
  std::vector<Kept> contexts_;

 public:
  const std::unique_ptr<WorkerService> service;

 private:
  std::jthread thread_;
};

class WorkerTest : public testing::Test {
 protected:
  Bundle Written(const std::string& name) const {
    WriteLinearBundle(folder_ / name, name);
    Edit(folder_ / name / "policy.json", R"("runtime": "mlp")", R"("runtime": "worker")");
    Edit(folder_ / name / "policy.json", R"("mlp":)", R"("needs_instruction": true, "worker":)");
    TensorFile check = TensorFile::Read(folder_ / name / "check.safetensors").value();
    check.metadata["instruction"] = "check";
    OrThrow(check.Write(folder_ / name / "check.safetensors"));
    return Bundle::Read(folder_ / name).value();
  }

  Policy Using(std::initializer_list<const Worker*> workers, WorkerOptions options = {}) const {
    for (const Worker* worker : workers) options.addresses.push_back(worker->service->address());
    return LoadWorkerPolicy(bundle_, options).value();
  }

  static std::vector<Demonstrated> Windows(int count) {
    std::vector<Demonstrated> windows(count, {{}, std::vector(8, 0.5f)});
    for (int i = 0; i < count; ++i)
      windows[i].observation.state = {0.01f * static_cast<float>(i), 0};
    return windows;
  }

  // Plans at (x, 0) from zero noise, and does `meanwhile` between the encoding and the decode.
  static absl::Status PlanAt(
      const Policy& policy, float x, const std::function<void()>& meanwhile = [] {}) {
    const auto plan = policy.MakePlan({{x, 0}}, "go", [&](auto) {
      meanwhile();
      return std::vector(8, 0.f);
    });
    if (plan.ok()) {
      EXPECT_NEAR(plan->chunk[0], (1 - kKept) * x, 1e-5);
    }
    return plan.status();
  }

  TempFolder folder_;
  Bundle bundle_ = Written("linear");
};

TEST_F(WorkerTest, WorkersShareTheWindowsAndEncodeEachOnceWithinTheirCaches) {
  Worker first(bundle_, {.listen = "127.0.0.1:0", .cache_size = 8, .batch = 3});
  Worker second(bundle_, {.listen = "127.0.0.1:0", .cache_size = 8});
  const auto found = Using({&first, &second}).Invert(Windows(40), "go").value();
  const auto local = LinearPolicy().Invert(Windows(40)).value();
  for (int i = 0; i < 40; ++i) {
    EXPECT_THAT(found.at(i).noise, Pointwise(FloatNear(1e-3f), local[i].noise));
    EXPECT_EQ(found[i].features, local[i].features);
  }
  for (Worker* worker : {&first, &second}) {
    EXPECT_EQ(worker->encoded().size(), 20);
    EXPECT_EQ(worker->most_kept, 8);
  }
}

TEST_F(WorkerTest, ALostHandleIsEncodedAgain) {
  Worker worker(bundle_, {.listen = "127.0.0.1:0", .cache_size = 2});
  const Policy policy = Using({&worker});
  ASSERT_OK(PlanAt(policy, 1, [&] {
    OrThrow(PlanAt(policy, 2));
    OrThrow(PlanAt(policy, 3));
  }));
  EXPECT_THAT(worker.encoded(), testing::ElementsAre(1, 2, 3, 1));
}

TEST_F(WorkerTest, AReplanGoesAheadOfInversionThatCameFirst) {
  Worker worker(bundle_);
  const Policy server = Using({&worker});
  const Policy robot = Using({&worker});
  ASSERT_OK(PlanAt(robot, 5));
  auto windows = Windows(3);
  windows[0].observation.state[0] = Worker::kBlocks;
  auto inversion = std::async(std::launch::async, [&] { return server.Invert(windows, "go"); });
  EXPECT_TRUE(Eventually([&] { return worker.encoded().size() == 2; }));
  auto replan = std::async(std::launch::async, [&] { return PlanAt(robot, 7); });
  EXPECT_TRUE(Eventually([&] { return worker.service->waiting() == 2; }));
  worker.gate.release();
  ASSERT_OK(replan.get());
  ASSERT_OK(inversion.get());
  EXPECT_THAT(worker.encoded(), testing::ElementsAre(5, Worker::kBlocks, 7, 0.01f, 0.02f));
}

TEST_F(WorkerTest, WorkMovesFromAWorkerThatDiesAndWaitsWhenAllHave) {
  std::optional<Worker> first(bundle_);
  std::optional<Worker> second(bundle_);
  const std::string address = first->service->address();
  const Policy policy = Using({&*first, &*second});
  ASSERT_OK(PlanAt(policy, 1, [&] { (first->encoded().empty() ? second : first).reset(); }));

  first.reset();
  second.reset();
  EXPECT_TRUE(absl::IsUnavailable(policy.Invert(Windows(4), "go").status()));
  first.emplace(bundle_, WorkerServiceOptions{.listen = address});
  EXPECT_THAT(policy.Invert(Windows(4), "go").value(), Each(Field(&Inverted::error, Lt(1e-4))));
}

TEST_F(WorkerTest, WorkMovesFromAWorkerWhosePolicyHangs) {
  Worker stuck(bundle_);
  Worker sound(bundle_);
  sound.gate.release(2);
  const Policy policy = Using({&stuck, &sound}, {.timeout = Seconds(2)});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(PlanAt(policy, Worker::kBlocks), absl::OkStatus());
  EXPECT_EQ(stuck.encoded().size(), 1);
  stuck.gate.release();
}

TEST_F(WorkerTest, AWaitCanBeGivenUp) {
  Worker worker(bundle_);
  const Policy policy = Using({&worker}, {.give_up = [&] { return !worker.encoded().empty(); }});
  EXPECT_TRUE(absl::IsCancelled(PlanAt(policy, Worker::kBlocks)));
  worker.gate.release();
}

TEST_F(WorkerTest, AWorkerIsTrustedOnlyWithTheFingerprintAndTheCheckEvenAfterARestart) {
  const Worker other(Written("other"));
  EXPECT_THAT(Refusal(PlanAt(Using({&other}), 1)), HasSubstr("serves another bundle, 'other'"));

  std::optional<Worker> worker(bundle_);
  const std::string address = worker->service->address();
  const Policy policy = Using({&other, &*worker});
  ASSERT_OK(PlanAt(policy, 1));
  worker.emplace(bundle_, WorkerServiceOptions{.listen = address}).gain = 0.9f;
  const absl::Status refused = PlanAt(policy, 1);
  EXPECT_TRUE(absl::IsFailedPrecondition(refused));
  EXPECT_THAT(Refusal(refused), HasSubstr("where its own sampler gave"));
  EXPECT_THAT(worker->encoded(), testing::IsEmpty());
}

// The answer for any name, which a test changes while a policy asks for it.
class Dns {
 public:
  using Hosts = absl::StatusOr<std::vector<std::string>>;

  void Set(const Hosts& hosts) {
    const std::lock_guard lock(mutex_);
    hosts_ = hosts;
  }

  Hosts Get() {
    const std::lock_guard lock(mutex_);
    ++asked;
    return hosts_;
  }

  std::atomic<int> asked = 0;

 private:
  std::mutex mutex_;
  Hosts hosts_ = absl::UnavailableError("no such name");
};

TEST_F(WorkerTest, EveryAddressOfANameIsAWorkerAsTheyComeAndGo) {
  std::array<std::optional<Worker>, 3> workers;
  workers[0].emplace(bundle_, WorkerServiceOptions{.listen = "127.0.0.2:0"});
  const int port = ListenAddress::Parse(workers[0]->service->address())->port;
  const auto start = [&](int i) {
    workers[i].emplace(bundle_,
                       WorkerServiceOptions{.listen = absl::StrCat("127.0.0.", i + 2, ":", port)});
  };
  const auto dns = std::make_shared<Dns>();
  const Policy policy = Using({}, {.addresses = {absl::StrCat("workers.test:", port)},
                                   .resolve = [dns](const std::string&) { return dns->Get(); }});
  // How many of six windows each worker encodes. A new instruction keeps them out of its cache.
  int round = 0;
  const auto shares = [&] {
    std::vector<int> counts(3);
    const auto count = [&](int i) { return workers[i] ? std::ssize(workers[i]->encoded()) : 0; };
    for (int i = 0; i < 3; ++i) counts[i] -= count(i);
    OrThrow(policy.Invert(Windows(6), absl::StrCat("go ", ++round)));
    for (int i = 0; i < 3; ++i) counts[i] += count(i);
    return counts;
  };
  const auto settles_on = [&](const std::vector<int>& wanted) {
    return Eventually([&] { return shares() == wanted; });
  };

  const absl::Status unknown = PlanAt(policy, 1);
  EXPECT_TRUE(absl::IsUnavailable(unknown));
  EXPECT_THAT(Refusal(unknown), HasSubstr("no such name"));

  start(1);
  dns->Set(std::vector<std::string>{"127.0.0.2", "127.0.0.3"});
  EXPECT_THAT(shares(), testing::ElementsAre(3, 3, 0));

  start(2);
  dns->Set(std::vector<std::string>{"127.0.0.2", "127.0.0.3", "127.0.0.4"});
  EXPECT_TRUE(settles_on({2, 2, 2}));

  workers[0].reset();  // while the name still has its address
  EXPECT_THAT(shares(), testing::ElementsAre(0, 3, 3));
  start(0);
  EXPECT_TRUE(settles_on({2, 2, 2}));

  dns->Set(std::vector<std::string>{"127.0.0.2", "127.0.0.4"});  // while the worker still runs
  EXPECT_TRUE(settles_on({3, 0, 3}));

  dns->Set(absl::UnavailableError("the resolver is down"));
  const int asked = dns->asked;
  EXPECT_TRUE(Eventually([&] {
    EXPECT_THAT(shares(), testing::ElementsAre(3, 0, 3));
    return dns->asked >= asked + 2;
  }));
}

TEST_F(WorkerTest, AWorkerWantsATokenAndMustShowTheWorkersCertificate) {
  const AccessFolder access{folder_ / "access"};
  ASSERT_OK(CreateAccess(access, {}, {{"arm", Role::kRobot}}, folder_ / "out"));
  const WorkerOptions arm = {.credentials = folder_ / "out/arm.credentials"};
  const Worker worker(bundle_, {.listen = "127.0.0.1:0", .access = access.worker().path});
  const Policy robot = Using({&worker}, arm);
  const Policy server = Using({&worker}, {.credentials = access.own_credentials()});
  ASSERT_OK(PlanAt(robot, 1));
  EXPECT_THAT(Refusal(PlanAt(Using({&worker}), 1)), HasSubstr("needs credentials"));

  const Worker with_the_servers_key(bundle_, {.listen = "127.0.0.1:0", .access = access.path});
  EXPECT_THAT(Refusal(PlanAt(Using({&with_the_servers_key}, arm), 1)),
              HasSubstr("does not have the certificate"));
  const Worker plain(bundle_);
  ASSERT_OK(PlanAt(Using({&plain}, arm), 1));

  ASSERT_OK(RevokeToken(access, "arm"));
  EXPECT_THAT(Refusal(PlanAt(robot, 1)), HasSubstr("revoked"));
  ASSERT_OK(PlanAt(server, 1));
}

TEST_F(WorkerTest, ARobotPlansInOneCallWithTheTasksInstruction) {
  Worker worker(bundle_);
  const sim::ServerProcess server(
      {"--data", folder_ / "data", "--policy", bundle_.folder, "--worker",
       worker.service->address(), "--listen", "127.0.0.1:0"},
      folder_ / "server.log");
  Operator admin(server.address());
  EXPECT_THAT(Thrown([&] { admin.StartSession({"reach", "linear"}); }), HasSubstr("--instruction"));
  admin.StartSession({"reach", "linear", "go"});

  Robot robot(server.address(), {.task = "reach", .policy = bundle_.folder});
  robot.BeginEpisode();
  const Observation observation = {{0.5f, 0}};
  const Plan plan = PlanFor(robot, Using({&worker}), observation);
  EXPECT_EQ(plan.features, observation.state);
  EXPECT_THAT(plan.chunk, Pointwise(FloatNear(1e-5f),
                                    LinearPolicy().Decode({&observation, 1}, plan.noise).value()));
  EXPECT_EQ(worker.encoded().size(), 1);
  EXPECT_THAT(Thrown([&] { PlanFor(robot, LinearPolicy(), observation); }),
              HasSubstr("the robot runs the bundle"));
}

}  // namespace
}  // namespace nudge::test
