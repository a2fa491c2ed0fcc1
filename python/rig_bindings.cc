#include "client/rig/handover.h"
#include "client/rig/parking.h"
#include "client/rig/pedal.h"
#include "client/rig/range_check.h"
#include "client/rig/supervision.h"
#include "client/rig/terminal.h"
#include "domain/validation.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

// Nothing here blocks, so these calls keep the GIL, which also serves as their lock.

Numpy<float> Row(const std::vector<float>& values) { return ToNumpy(values, values.size()); }

auto Pair(const Handover::Command& command) {
  return std::pair(Row(command.action), command.control);
}

void BindPedal(nb::module_& module) {
  nb::class_<PedalReading>(module, "PedalReading")
      .def(nb::init<>())
      .def_ro("control", &PedalReading::control)
      .def_ro("problem", &PedalReading::problem)
      .def("clear_marks", [](PedalReading& self) { self.marks.clear(); })
      .def_prop_ro("marks", [](const PedalReading& self) {
        std::vector<std::string> names;
        names.reserve(self.marks.size());
        for (const KeyRole mark : self.marks) names.push_back(RoleName(mark));
        return names;
      });
  nb::class_<Pedal>(module, "Pedal")
      .def("__init__", [](Pedal* self, const std::string& device, const std::string& keys,
                          bool toggle) { new (self) Pedal({device, keys, toggle}); })
      .def("read", [](Pedal& self, std::int64_t now_ns) {
        return self.Read(Pedal::Clock::time_point(std::chrono::nanoseconds(now_ns)));
      });
  nb::class_<Terminal>(module, "Terminal")
      .def(nb::init<int>())
      .def("read", &Terminal::Read)
      .def("restore", &Terminal::Restore)
      .def("read_beside", &Terminal::ReadBeside);
}

void BindHandover(nb::module_& module) {
  module.attr("HANDOVER_SPEED") = Handover::kDefaultSpeed;
  module.def("check_instruction", [](const Bundle& bundle, const std::string& instruction) {
    OrThrow(bundle.CheckInstruction(instruction));
  });
  module.def("position_actions", [](const Bundle& bundle) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < bundle.action_kinds.size(); ++i) {
      if (bundle.action_kinds[i] == ActionKind::kPosition) {
        names.push_back(bundle.spec.action_names[i]);
      }
    }
    return names;
  });
  nb::class_<Handover>(module, "Handover")
      .def("__init__", [](Handover* self, const Bundle& bundle, const Floats& pose,
                          double speed) { new (self) Handover(bundle, SpanOf(pose), speed); })
      .def_static("check", &Handover::Check)
      .def("hold", [](Handover& self) { return Pair(self.Hold()); })
      .def("follow",
           [](Handover& self, const Floats& leader) { return Pair(self.Follow(SpanOf(leader))); })
      .def(
          "drive",
          [](Handover& self, const std::optional<Floats>& row) {
            return Pair(self.Drive(row ? std::optional(SpanOf(*row)) : std::nullopt));
          },
          nb::arg().none())
      .def("park", [](Handover& self) { return Pair(self.Park()); })
      .def("forget_leader", &Handover::ForgetLeader)
      .def("sent", [](Handover& self, const Floats& action) { self.Sent(SpanOf(action)); })
      .def("leader_goal", [](Handover& self,
                             const Floats& leader) { return Row(self.LeaderGoal(SpanOf(leader))); })
      .def_prop_ro("needs_row", &Handover::needs_row);
}

void BindRangeChecks(nb::module_& module) {
  module.def("check_starting_pose", [](const Bundle& bundle, const Floats& state) {
    OrThrow(CheckStartingPose(bundle, SpanOf(state)));
  });
  module.def("check_first_action",
             [](const Bundle& bundle, const Floats& state, const Floats& action) {
               OrThrow(CheckFirstAction(bundle, SpanOf(state), SpanOf(action)));
             });
  module.def("check_use_degrees", [](const Bundle& bundle, bool use_degrees) {
    OrThrow(CheckUseDegrees(bundle, use_degrees));
  });
  module.def("check_values", [](const std::string& what, const Floats& values) {
    OrThrow(CheckValues(what, SpanOf(values), static_cast<int>(values.size())));
  });
}

void BindParking(nb::module_& module) {
  nb::enum_<Parking::Move>(module, "ParkingMove")
      .value("hold", Parking::Move::kHold)
      .value("follow", Parking::Move::kFollow)
      .value("glide", Parking::Move::kGlide);
  nb::class_<Parking>(module, "Parking")
      .def("__init__",
           [](Parking* self, double control_hz, const std::string& fault, bool can_stay_on,
              bool taken) { new (self) Parking(control_hz, {fault, can_stay_on, taken}); })
      .def("next", &Parking::Next)
      .def("report", [](Parking& self, const Handover& handover,
                        const std::string& problem) { self.Report(handover.parking(), problem); })
      .def("interrupt", &Parking::Interrupt)
      .def_prop_ro("done", &Parking::done)
      .def_prop_ro("motors_may_go_off", &Parking::motors_may_go_off)
      .def_prop_ro("headline", &Parking::Headline);
}

RobotStatus LinkOf(const nb::object& link) {
  RobotStatus status;
  status.connected = nb::cast<bool>(link.attr("connected"));
  status.session_running = nb::cast<bool>(link.attr("session_running"));
  status.unacknowledged = nb::cast<std::int64_t>(link.attr("unacknowledged"));
  status.lost_ticks = nb::cast<std::int64_t>(link.attr("lost_ticks"));
  status.episode_number = nb::cast<std::int64_t>(link.attr("episode_number"));
  status.problem = nb::cast<std::string>(link.attr("problem"));
  return status;
}

void BindSupervision(nb::module_& module) {
  module.def("is_unaided_success", [](Outcome outcome, std::int64_t human_ticks) {
    return IsUnaidedSuccess(outcome, human_ticks);
  });
  module.attr("EPISODE_SECONDS") = SupervisionOptions().episode_seconds;
  using Step = Supervision::Step;
  nb::class_<Step>(module, "SupervisionStep")
      .def_prop_ro("end", [](const Step& self) { return self.end; })
      .def_ro("discard", &Step::discard)
      .def_ro("quit", &Step::quit)
      .def_ro("begin", &Step::begin)
      .def_ro("in_episode", &Step::in_episode)
      .def_ro("control", &Step::control);
  nb::class_<Supervision>(module, "Supervision")
      .def(
          "__init__",
          [](Supervision* self, double control_hz, double episode_seconds,
             std::optional<double> reset_seconds, std::optional<std::int64_t> episodes) {
            new (self) Supervision(control_hz, {episode_seconds, reset_seconds, episodes});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("next", &Supervision::Next)
      .def("report", [](Supervision& self, Control control, bool blending,
                        const std::string& problem) { self.Report({control, blending, problem}); })
      .def("quit", &Supervision::Quit)
      .def("cancel_begin", &Supervision::CancelBegin)
      .def("say", &Supervision::Say)
      .def(
          "status_line",
          [](const Supervision& self, std::int64_t version, const nb::object& link,
             const std::string& headline) {
            if (link.is_none()) return self.StatusLine(version, nullptr, headline);
            const RobotStatus status = LinkOf(link);
            return self.StatusLine(version, &status, headline);
          },
          nb::arg(), nb::arg().none(), nb::arg() = "");
}

}  // namespace

void BindRig(nb::module_& module) {
  BindPedal(module);
  BindHandover(module);
  BindRangeChecks(module);
  BindParking(module);
  BindSupervision(module);
}

}  // namespace nudge::python
