#include "server/console/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "domain/reports_json.h"

namespace nudge::console {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
 public:
  // A name that ends in _total is a counter's.
  void Add(const std::string& name, const char* help, double value, Labels labels = {}) {
    const auto [place, added] = places_.emplace(name, families_.size());
    if (added) {
      using enum prometheus::MetricType;
      families_.push_back({"nudge_" + name, help, name.ends_with("_total") ? Counter : Gauge});
    }
    families_[place->second].metric.push_back(
        {.label = std::move(labels), .counter = {value}, .gauge = {value}});
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string, std::size_t> places_;
};

void AddStatus(Families& families, const SessionStatus& status) {
  const auto add = [&](const char* name, const char* help, double value) {
    families.Add(name, help, value, {{"task", status.task}});
  };
  add("session_running", "Whether the task is learning", status.phase != "stopped");
  add("problem", "Whether the task's status reports a problem", !status.problem.empty());
  add("robots", "Connected robots", status.robots.size());
  add("episodes_total", "Stored episodes", status.episodes);
  add("ticks_total", "Stored ticks", status.ticks);
  add("human_ticks_total", "Stored takeover ticks", status.human_ticks);
  add("missing_ticks", "Ticks that a robot recorded but that have not arrived",
      status.missing_ticks);
  add("targets", "Inverted corrections", status.targets);
  add("unreachable_targets", "Corrections that the policy cannot produce", status.unreachable);
  for (const auto& [use, ticks] :
       nlohmann::json(status.pedal).get<std::map<std::string, double>>()) {
    families.Add("pedal_ticks", "Takeover ticks, by how they were used", ticks,
                 {{"task", status.task}, {"use", use}});
  }
  add("pending", "Ticks that wait for inversion, plus one if there is more to learn",
      status.pending);
  add("latest_version", "The newest learned version", status.latest_version);
  add("running_version", "The version that robots adopt next", status.running_version);
  add("pinned", "Whether a version is pinned", status.pinned);
  add("evaluation_episodes", "Episodes that an evaluation still needs, at most",
      status.evaluation_episodes);
}

void AddRate(Families& families, const std::string& task, const char* versions, const Rate& rate) {
  const Labels labels = {{"task", task}, {"versions", versions}};
  families.Add("recent_episodes", "Episodes from which the recent ratios are computed",
               rate.episodes, labels);
  if (rate.episodes == 0) return;
  families.Add("recent_success_ratio", "Unaided success in the newest episodes",
               static_cast<double>(rate.successes) / rate.episodes, labels);
  families.Add("recent_success_low_ratio",
               "The lower bound of the 95% confidence interval of unaided success",
               rate.interval().low, labels);
  families.Add("recent_human_ratio", "The share of takeover ticks in the newest episodes",
               rate.human_ticks / std::max<double>(1, rate.ticks), labels);
}

}  // namespace

absl::StatusOr<Response> Metrics(Operations& operations, DashboardCache& dashboard,
                                 storage::Database& database) {
  NUDGE_ASSIGN_OR_RETURN(const auto sessions, operations.ListSessions());
  Families families;
  families.Add("tasks", "Stored tasks", sessions.size());
  families.Add("writes_failing", "Whether the database refuses writes",
               !database.health().write_failure().ok());
  std::error_code error;
  if (const auto bytes = std::filesystem::file_size(database.path(), error); !error) {
    families.Add("database_bytes", "The size of the database's main file", bytes);
  }
  if (const auto space = std::filesystem::space(database.path(), error); !error) {
    families.Add("disk_free_bytes", "The free space on the database's disk", space.available);
  }
  for (const SessionStatus& status : sessions) {
    AddStatus(families, status);
    const auto digest = dashboard.DigestOf(status.task);
    if (!digest.ok()) continue;  // deleted meanwhile, or unreadable
    AddRate(families, status.task, "learned", (*digest)->findings.recent);
    AddRate(families, status.task, "untouched", (*digest)->findings.frozen);
  }
  return Response{"text/plain; version=0.0.4; charset=utf-8", families.Text()};
}

}  // namespace nudge::console
