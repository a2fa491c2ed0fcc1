#include "client/operator.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

// `images(row)` gives a dict from cameras to JPEGs, and `progress(done, total)` counts ticks.
nb::tuple Import(const Operator& admin, const std::string& task, const nb::bytes& episodes,
                 const nb::callable& images, const nb::callable& progress) {
  const TensorFile file = OrThrow(TensorFile::Parse({episodes.c_str(), episodes.size()}));
  const auto report_progress = [&](std::int64_t done, std::int64_t total) {
    const HeldGil gil;
    progress(done, total);
  };
  const auto read_images = [&](std::int64_t row) {
    const HeldGil gil;
    return ImagesOf(nb::cast<nb::dict>(images(row)));
  };
  const ImportReport report =
      WithoutGil([&] { return admin.ImportTensors(task, file, read_images, report_progress); });
  return nb::make_tuple(report.episodes, report.ticks, report.new_ticks, report.relabelled);
}

// Calls `visit(ticks, outcome)`, in which a tick is (state, action, control, reward, JPEGs).
void Export(const Operator& admin, const std::string& task, const nb::callable& visit) {
  const auto convert = [&](const Recording& recording) {
    const HeldGil gil;
    nb::list ticks;
    for (const Tick& tick : recording.ticks) {
      ticks.append(nb::make_tuple(tick.observation.state, tick.action,
                                  static_cast<int>(tick.control), tick.reward,
                                  DictOf(tick.observation.images)));
    }
    visit(ticks, static_cast<int>(recording.outcome));
  };
  WithoutGil([&] { admin.VisitEpisodes(task, true, convert); });
}

}  // namespace

void BindRecordings(nb::module_& module) {
  module.def("task_policy", [](const Operator& admin, const std::string& task) {
    return WithoutGil([&] { return admin.PolicyOf(task); });
  });
  module.def("import_tensors", &Import);
  module.def("visit_episodes", &Export);
  module.def("export_episodes",
             [](const Operator& admin, const std::string& task, const std::filesystem::path& file) {
               const ExportReport report = WithoutGil([&] { return admin.Export(task, file); });
               return std::pair(report.episodes, report.ticks);
             });
}

}  // namespace nudge::python
