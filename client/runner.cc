#include "client/runner.h"

#include <future>
#include <random>

#include "client/history.h"
#include "client/job_thread.h"

namespace nudge {
namespace {

struct Planned {
  ChunkExecutor::Request request;
  Plan plan;
  Replan replan;
};

}  // namespace

struct Runner::State {
  State(const Policy& frozen, const RunnerOptions& options)
      : policy(frozen),
        prefix(options.prefix),
        background(options.background),
        max_wait(options.max_wait.value_or(Seconds(0))),
        executor(frozen.spec(), {.ticks = options.delay, .estimate = options.background}),
        thread(background || options.max_wait ? std::make_unique<JobThread>() : nullptr) {
    OrThrow(CheckPrefixOptions(prefix));
  }

  Robot::DrawNoise BeginReplan() {
    if (robot != nullptr) {
      instruction = robot->status().instruction;
      return robot->BeginReplan();
    }
    return [actor = pulled, seed = std::random_device()()](std::span<const float> features) {
      std::mt19937_64 random(seed);
      return Replan{.noise = OrThrow(actor->Draw(features, random))};
    };
  }

  // The job holds copies of everything that it needs, except the policy.
  void Start(ChunkExecutor::Request request, Observation observation) {
    Robot::DrawNoise draw = BeginReplan();
    std::packaged_task<Planned()> job(
        [&policy = policy, prefix = prefix, instruction = instruction, request = std::move(request),
         observation = std::move(observation), draw = std::move(draw)] {
          Replan replan;
          const auto choose = [&](std::span<const float> features) {
            replan = draw(features);
            return replan.noise;
          };
          Plan plan =
              OrThrow(policy.MakePlan(observation, instruction, choose, request.committed, prefix));
          replan.noise = plan.noise;
          return Planned{request, std::move(plan), std::move(replan)};
        });
    coming = job.get_future();
    if (thread) {
      thread->Post(std::packaged_task<void()>(std::move(job)));
    } else {
      job();
    }
  }

  void Collect(Seconds wait = Seconds(0)) {
    if (!coming.valid() || coming.wait_for(wait) != std::future_status::ready) return;
    Planned planned = coming.get();
    if (!executor.Accept(planned.request, planned.plan.chunk, planned.plan.fell_back)) return;
    accepted = std::move(planned.replan);
    ++status.chunks;
    status.fallbacks += planned.plan.fell_back;
  }

  std::optional<std::span<const float>> Act(const std::function<Observation()>& observe) {
    Collect();
    // A chunk may start on the very tick that plans the next one.
    std::optional<Replan> earlier;
    if (auto request = executor.BeginTick(Control::kPolicy)) {
      earlier = std::exchange(accepted, std::nullopt);
      Start(*std::move(request), observe());
    }
    if (!background) Collect(max_wait);
    const auto action = executor.NextAction();
    if (executor.started_chunk()) {
      if (!earlier) earlier.swap(accepted);
      if (robot != nullptr) robot->StartChunk(*std::move(earlier));
    }
    status.held_ticks += !action;
    return action;
  }

  std::optional<std::span<const float>> Tick(const std::function<Observation()>& observe,
                                             Control control) {
    std::optional<Observation> seen;
    if (robot == nullptr && policy.spec().history > 0) seen = observe();
    const auto with_history = [&] {
      Observation observation = seen ? *seen : observe();
      if (observation.history.empty()) {
        observation.history = robot != nullptr ? robot->RecentObservations() : history.Get();
      }
      return observation;
    };
    if (control != Control::kPolicy) DropPlans();
    const auto action = control == Control::kPolicy ? Act(with_history) : std::nullopt;
    if (seen) history.Add(*std::move(seen));
    return action;
  }

  void DropPlans() {
    executor.BeginEpisode();
    coming = {};
    accepted.reset();
  }

  Robot* robot = nullptr;  // or else there is a pulled actor
  std::shared_ptr<const Actor> pulled;
  std::string instruction;
  const Policy& policy;
  const PrefixOptions prefix;
  const bool background;
  const Seconds max_wait;
  ChunkExecutor executor;
  History history{policy.spec().history};  // with a pulled actor
  std::string episode;
  std::future<Planned> coming;
  std::optional<Replan> accepted;  // of a chunk that has not started yet
  RunnerStatus status;
  std::unique_ptr<JobThread> thread;
};

Runner::Runner(Robot& robot, const Policy& policy, const RunnerOptions& options)
    : state_(std::make_unique<State>(policy, options)) {
  OrThrow(policy.CheckSame(robot.bundle().spec));
  state_->robot = &robot;
}

Runner::Runner(Actor actor, std::string instruction, const Policy& policy,
               const RunnerOptions& options)
    : state_(std::make_unique<State>(policy, options)) {
  OrThrow(actor.CheckFits(policy.spec()));
  OrThrow(policy.bundle().CheckInstruction(instruction));
  state_->pulled = std::make_shared<const Actor>(std::move(actor));
  state_->instruction = std::move(instruction);
}

Runner::~Runner() = default;

std::optional<std::span<const float>> Runner::Act(const Observation& observation, Control control) {
  return Act([&] { return observation; }, control);
}

std::optional<std::span<const float>> Runner::Act(const std::function<Observation()>& observe,
                                                  Control control) {
  if (control == Control::kPolicy && state_->robot != nullptr &&
      state_->robot->episode() != state_->episode) {
    Drop();
    state_->episode = state_->robot->episode();
  }
  try {
    return state_->Tick(observe, control);
  } catch (...) {
    Drop();
    throw;
  }
}

void Runner::Drop() {
  state_->DropPlans();
  state_->history.Clear();
}

RunnerStatus Runner::status() const {
  RunnerStatus status = state_->status;
  status.delay = state_->executor.delay();
  return status;
}

}  // namespace nudge
