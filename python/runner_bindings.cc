#include <mutex>

#include "client/runner.h"
#include "policy/locality.h"
#include "python/bindings.h"
#include "python/shared_robot.h"

namespace nudge::python {
namespace {

std::optional<Numpy<float>> CopyOf(std::optional<std::span<const float>> row) {
  if (!row) return std::nullopt;
  return ToNumpy(std::vector(row->begin(), row->end()), row->size());
}

// A replan may need the GIL, so the GIL is always released before waiting for a replan.
class SharedRunner {
 public:
  SharedRunner(SharedRobot& robot, const Policy& policy, bool background, int delay,
               const PrefixOptions& prefix, std::optional<Seconds> max_wait)
      : mutex_(robot.mutex),
        runner_(std::in_place, robot.robot, policy,
                RunnerOptions{background, delay, prefix, max_wait}) {}
  SharedRunner(const Actor& actor, const std::string& instruction, const Policy& policy,
               bool background, int delay, const PrefixOptions& prefix,
               std::optional<Seconds> max_wait)
      : mutex_(own_mutex_),
        runner_(std::in_place, actor, instruction, policy,
                RunnerOptions{background, delay, prefix, max_wait}) {}
  ~SharedRunner() {
    if (runner_) Close();
  }

  std::optional<Numpy<float>> Act(nb::handle observe, Control control) {
    const auto observation = [&] {
      const HeldGil gil;
      return nb::cast<Observation>(observe());
    };
    return CopyOf(WithoutGil([&] {
      const std::lock_guard lock(mutex_);
      if (!runner_) throw Error(absl::FailedPreconditionError("the runner is closed"));
      const auto action = runner_->Act(observation, control);
      status_ = runner_->status();
      return action;
    }));
  }

  void Drop() {
    const ReleasedGil released;
    const std::lock_guard lock(mutex_);
    if (runner_) runner_->Drop();
  }

  nb::tuple Status() {
    const RunnerStatus status = WithoutGil([&] {
      const std::lock_guard lock(mutex_);
      return runner_ ? runner_->status() : status_;
    });
    return nb::make_tuple(status.delay, status.chunks, status.fallbacks, status.held_ticks);
  }

  void Close() {
    const ReleasedGil released;
    const std::lock_guard lock(mutex_);
    runner_.reset();
  }

 private:
  std::recursive_mutex own_mutex_;
  std::recursive_mutex& mutex_;  // the robot's, if there is one
  std::optional<Runner> runner_;
  RunnerStatus status_;  // for after it is closed
};

nb::tuple Continue(const Policy& policy, const Observation& observation, const Floats& draw,
                   const Floats& committed, const std::string& instruction,
                   const PrefixOptions& options) {
  const PolicySpec& spec = policy.spec();
  Plan plan = WithoutGil([&] {
    const auto choose = [&](std::span<const float>) { return VectorOf(draw); };
    return OrThrow(policy.MakePlan(observation, instruction, choose, SpanOf(committed), options));
  });
  return nb::make_tuple(ToNumpy(std::move(plan.noise), spec.horizon, spec.noise_width),
                        ToNumpy(std::move(plan.chunk), spec.chunk_rows(), spec.action_size()),
                        plan.gap, plan.calls, plan.fell_back);
}

nb::list Probe(const Policy& policy, const std::vector<int>& rows, int draws) {
  nb::list results;
  for (const Locality& result :
       WithoutGil([&] { return OrThrow(ProbeLocality(policy, rows, draws)); })) {
    results.append(nb::make_tuple(result.rows, result.share, result.even, result.response));
  }
  return results;
}

// Python knows a request by its id, so the last one's rows are kept here.
struct Executor {
  ChunkExecutor executor;
  std::vector<float> committed;
};

void BindExecutor(nb::module_& module) {
  nb::class_<Executor>(module, "ChunkExecutor")
      .def("__init__",
           [](Executor* self, const PolicySpec& spec, int delay, bool estimate) {
             new (self) Executor{ChunkExecutor(spec, {delay, estimate})};
           })
      .def("__init__",
           [](Executor* self, const SharedRobot& robot, int delay, bool estimate) {
             new (self) Executor{ChunkExecutor(robot.robot, {delay, estimate})};
           })
      .def("begin_episode", [](Executor& self) { self.executor.BeginEpisode(); })
      .def("begin_tick",
           [](Executor& self, Control control) -> std::optional<std::uint64_t> {
             auto request = self.executor.BeginTick(control);
             if (!request) return std::nullopt;
             self.committed = std::move(request->committed);
             return request->id;
           })
      .def("committed",
           [](const Executor& self) { return ToNumpy(self.committed, self.committed.size()); })
      .def("accept",
           [](Executor& self, std::uint64_t request, const Floats& chunk, bool blend) {
             return self.executor.Accept({request}, SpanOf(chunk), blend);
           })
      .def("next_action", [](Executor& self) { return CopyOf(self.executor.NextAction()); });
}

}  // namespace

void BindRunner(nb::module_& module) {
  BindExecutor(module);

  nb::enum_<PrefixOptions::Solver>(module, "PrefixSolver")
      .value("default", PrefixOptions::Solver::kDefault)
      .value("paper", PrefixOptions::Solver::kPaper)
      .value("none", PrefixOptions::Solver::kNone);
  nb::class_<PrefixOptions>(module, "PrefixOptions")
      .def(nb::init<>())
      .def_rw("solver", &PrefixOptions::solver)
      .def_rw("max_gap", &PrefixOptions::max_gap);
  module.def("continue_from", &Continue);
  module.def("probe_locality", &Probe);

  const auto given = nb::arg();
  const auto optional = nb::arg().none();
  nb::class_<SharedRunner>(module, "Runner")
      .def(nb::init<SharedRobot&, const Policy&, bool, int, const PrefixOptions&,
                    std::optional<Seconds>>(),
           given, given, given, given, given, optional, nb::keep_alive<1, 2>(),
           nb::keep_alive<1, 3>())
      .def(nb::init<const Actor&, const std::string&, const Policy&, bool, int,
                    const PrefixOptions&, std::optional<Seconds>>(),
           given, given, given, given, given, given, optional, nb::keep_alive<1, 4>())
      .def("act", &SharedRunner::Act)
      .def("drop", &SharedRunner::Drop)
      .def("status", &SharedRunner::Status)
      .def("close", &SharedRunner::Close);
}

}  // namespace nudge::python
