#include "client/operator.h"
#include "domain/reports_json.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

// Makes a call give its report as JSON, so that the fields are listed in reports_json.h alone.
template <typename Report, typename... Arguments>
auto Reporting(Report (Operator::*call)(Arguments...) const) {
  return [call](const Operator& self, Arguments... arguments) {
    return WithoutGil([&] { return nlohmann::json((self.*call)(arguments...)).dump(); });
  };
}

}  // namespace

void BindOperator(nb::module_& module) {
  module.attr("DEFAULT_ADDRESS") = kDefaultAddress;

  nb::class_<SessionRequest>(module, "SessionRequest")
      .def("__init__", [](SessionRequest* self, const std::string& task, const std::string& policy,
                          const std::string& instruction, const std::string& schedule) {
        const auto known = ScheduleNamed(schedule);
        if (!known) {
          throw Error(
              absl::InvalidArgumentError("the schedule must be both, corrections or reward"));
        }
        new (self) SessionRequest{
            .task = task, .policy = policy, .instruction = instruction, .schedule = *known};
      });

  nb::class_<Operator>(module, "Operator")
      .def("__init__",
           [](Operator* self, const std::string& address) {
             new (self) Operator(address, CheckSignals);
           })
      .def("start_session", Reporting(&Operator::StartSession))
      .def("stop_session", Reporting(&Operator::StopSession))
      .def("status", Reporting(&Operator::Status))
      .def("list_sessions", Reporting(&Operator::ListSessions))
      .def("wait", Reporting(&Operator::Wait), nb::arg(), nb::arg().none())
      .def("evaluate",
           [](const Operator& self, std::string task, std::vector<std::int64_t> versions,
              std::int64_t episodes, std::int64_t tickets) {
             return Reporting(&Operator::Evaluate)(
                 self, {std::move(task), std::move(versions), episodes, tickets});
           })
      .def("import_episodes",
           [](const Operator& self, const std::string& task, const std::filesystem::path& file) {
             return Reporting(&Operator::Import)(self, task, file, {});
           })
      .def("list_episodes", Reporting(&Operator::ListEpisodes))
      .def("show_episode", Reporting(&Operator::ShowEpisode))
      .def(
          "compare",
          [](const Operator& self, std::string task, std::string episode,
             std::optional<std::int64_t> version) {
            return Reporting(&Operator::Compare)(self,
                                                 {std::move(task), std::move(episode), version});
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("history", Reporting(&Operator::History))
      .def("fork",
           [](const Operator& self, std::string task, std::string new_task, std::string policy,
              std::string instruction, const nb::callable& progress) {
             return Reporting(&Operator::Fork)(
                 self,
                 {std::move(task), std::move(new_task), std::move(policy), std::move(instruction)},
                 [&](std::int64_t done, std::int64_t total) {
                   const HeldGil gil;
                   progress(done, total);
                 });
           })
      .def("relabel", Reporting(&Operator::Relabel))
      .def("discard", Reporting(&Operator::Discard))
      .def("list_versions", Reporting(&Operator::ListVersions))
      .def("pin", Reporting(&Operator::Pin))
      .def("unpin", Reporting(&Operator::Unpin))
      .def("delete_task", Reporting(&Operator::DeleteTask))
      .def("backup",
           [](const Operator& self, const std::filesystem::path& file) {
             return WithoutGil([&] { return self.Backup(file); });
           })
      .def(
          "pull",
          [](const Operator& self, const std::string& task, std::optional<std::int64_t> version,
             const std::filesystem::path& file, bool latest) {
            const PulledActor pulled =
                WithoutGil([&] { return self.Pull(task, version, file, latest); });
            return nb::make_tuple(pulled.version, pulled.reason,
                                  nb::bytes(pulled.file.data(), pulled.file.size()));
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace nudge::python
