#include <algorithm>

#include "python/bindings.h"
#include "python/shared_robot.h"

namespace nudge::python {
namespace {

void Connect(SharedRobot* self, const std::string& address, const std::string& task,
             const std::filesystem::path& policy, const std::string& name,
             std::optional<std::uint64_t> seed, std::optional<Seconds> connect_timeout,
             std::optional<Seconds> close_timeout, std::optional<std::size_t> backlog_bytes,
             const std::optional<std::filesystem::path>& spool, std::optional<double> preview_hz) {
  RobotOptions options = {
      .task = task, .policy = policy, .name = name, .seed = seed, .while_waiting = CheckSignals};
  options.connect_timeout = connect_timeout.value_or(options.connect_timeout);
  options.close_timeout = close_timeout.value_or(options.close_timeout);
  options.backlog_bytes = backlog_bytes.value_or(options.backlog_bytes);
  options.spool = spool.value_or(options.spool);
  options.preview_hz = preview_hz.value_or(options.preview_hz);
  WithoutGil([&] { new (self) SharedRobot(address, options); });
}

// Fills the caller's array, because allocating in NumPy is much faster than wrapping a C++ buffer.
void Noise(SharedRobot& self, const Floats& features,
           const nb::ndarray<float, nb::c_contig, nb::device::cpu>& noise) {
  if (std::cmp_not_equal(noise.size(), self.robot.bundle().spec.noise_size())) {
    throw nb::value_error("the array for the noise has another size");
  }
  self.Locked(
      [&](Robot& robot) { std::ranges::copy(robot.Noise(SpanOf(features)), noise.data()); });
}

void Step(SharedRobot& self, const Floats& state, const nb::dict& images, const Floats& action,
          Control control, float reward, std::optional<std::int64_t> capture_ns, bool unusable,
          const nb::dict& views) {
  Observation observation{.state = VectorOf(state)};
  StepDetails details = {.reward = reward, .capture_ns = capture_ns, .unusable = unusable};
  std::vector<Pixels> held;
  for (const auto& [camera, image] : images) {
    if (nb::bytes jpeg; nb::try_cast(image, jpeg)) {
      observation.images.push_back({nb::cast<std::string>(camera), {jpeg.c_str(), jpeg.size()}});
    } else {
      details.frames.push_back(
          {nb::cast<std::string>(camera), ViewOf(held.emplace_back(nb::cast<Pixels>(image)))});
    }
  }
  std::vector<CameraFrame> watched;
  for (const auto& [name, pixels] : views) {
    watched.push_back(
        {nb::cast<std::string>(name), ViewOf(held.emplace_back(nb::cast<Pixels>(pixels)))});
  }
  details.views = [&] { return watched; };
  self.Locked(
      [&](Robot& robot) { robot.Step(std::move(observation), SpanOf(action), control, details); });
}

// Returns each observation as a state and a dict of JPEGs.
nb::list RecentObservations(SharedRobot& self) {
  nb::list recent;
  for (const Observation& observation :
       self.Locked([](Robot& robot) { return robot.RecentObservations(); })) {
    recent.append(nb::make_tuple(ToNumpy(observation.state, observation.state.size()),
                                 DictOf(observation.images)));
  }
  return recent;
}

void EndEpisode(SharedRobot& self, Outcome outcome, std::optional<float> reward,
                const std::optional<Floats>& features, bool discard) {
  EndDetails details = {.reward = reward, .discard = discard};
  if (features) details.features = VectorOf(*features);
  self.Locked([&](Robot& robot) { robot.EndEpisode(outcome, std::move(details)); });
}

nb::dict Status(const SharedRobot& self) {
  const RobotStatus status = self.robot.status();
  nb::dict fields;
  fields["connected"] = status.connected;
  fields["session_running"] = status.session_running;
  fields["instruction"] = status.instruction;
  fields["version"] = status.version;
  fields["next_version"] = status.next_version;
  fields["unacknowledged"] = status.unacknowledged;
  fields["lost_ticks"] = status.lost_ticks;
  fields["problem"] = status.problem;
  fields["episode_number"] = status.episode_number;
  return fields;
}

nb::dict Spool(const SharedRobot& self) {
  const SpoolStatus spool = self.robot.status().spool;
  nb::dict fields;
  fields["folder"] = std::filesystem::path(spool.folder);
  fields["bytes"] = spool.bytes;
  fields["unwritten"] = spool.unwritten;
  fields["adopted_bytes"] = spool.adopted_bytes;
  fields["problem"] = spool.problem;
  return fields;
}

}  // namespace

void BindRobot(nb::module_& module) {
  nb::enum_<Control>(module, "Control")
      .value("policy", Control::kPolicy)
      .value("human", Control::kHuman)
      .value("neither", Control::kNeither);
  nb::enum_<Outcome>(module, "Outcome")
      .value("success", Outcome::kSuccess)
      .value("failure", Outcome::kFailure)
      .value("timeout", Outcome::kTimeout)
      .value("aborted", Outcome::kAborted);

  const auto given = nb::arg();
  const auto optional = nb::arg().none();
  nb::class_<SharedRobot>(module, "Robot")
      .def("__init__", &Connect, given, given, given, given, optional, optional, optional, optional,
           optional, optional)
      .def("bundle", [](const SharedRobot& self) { return self.robot.bundle(); })
      .def("begin_episode",
           [](SharedRobot& self) { self.Locked([](Robot& robot) { robot.BeginEpisode(); }); })
      .def("noise", &Noise)
      .def("step", &Step, given, given, given, given, given, optional, given, given)
      .def("recent_observations", &RecentObservations)
      .def("end_episode", &EndEpisode, given, optional, optional, given)
      .def("sync", [](SharedRobot& self,
                      Seconds timeout) { WithoutGil([&] { self.robot.Sync(timeout); }); })
      .def("close", [](SharedRobot& self) { self.Locked([](Robot& robot) { robot.Close(); }); })
      .def("status", &Status)
      .def("spool", &Spool);
}

}  // namespace nudge::python
