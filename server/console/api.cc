#include "server/console/api.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "domain/reports_json.h"

namespace nudge::console {

using Json = nlohmann::json;

void to_json(Json& json, const Rate& rate) {
  const Interval interval = rate.interval();
  json = {{"episodes", rate.episodes}, {"successes", rate.successes},
          {"low", interval.low},       {"high", interval.high},
          {"ticks", rate.ticks},       {"human_ticks", rate.human_ticks}};
}

void to_json(Json& json, const EpisodeRow& row) {
  json = row.summary;
  json["arrived"] = row.arrived;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(EpisodeRange, first, last, arrived, learned,
                                                  other)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Mark, episode, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Curve, stretches, marks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Answer, state, headline, reason, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Presence, name, link, control, version, ticks,
                                                  missing_ticks, silent_seconds)

namespace {

Response Reply(const Json& json) {
  // A damaged row must not take the whole page down.
  return {"application/json", json.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

template <typename Report>
absl::StatusOr<Response> Reply(const absl::StatusOr<Report>& report) {
  if (!report.ok()) return report.status();
  return Reply(Json(*report));
}

// A request's JSON object. It remembers the first invalid field.
class Fields {
 public:
  explicit Fields(Json json) : json_(std::move(json)) {}

  template <typename T>
  std::optional<T> Take(const char* key) {
    const Json value = json_.value(key, Json());
    json_.erase(key);
    if (value.is_null()) return std::nullopt;
    if (const char* kind = Misfit(value, T())) {
      status_.Update(Invalid("'", key, "' must be ", kind));
      return std::nullopt;
    }
    return value.get<T>();
  }

  std::string Text(const char* key) { return Take<std::string>(key).value_or(""); }

  // Unknown keys are errors. Otherwise a misspelt "version" would turn a pin into an unpin.
  absl::Status Finish() const {
    if (!status_.ok() || json_.empty()) return status_;
    return Invalid("unknown field '", json_.begin().key(), "'");
  }

 private:
  static const char* Misfit(const Json& value, const std::string&) {
    return value.is_string() ? nullptr : "a string";
  }
  static const char* Misfit(const Json& value, bool) {
    return value.is_boolean() ? nullptr : "true or false";
  }
  static const char* Misfit(const Json& value, std::int64_t) {
    const bool fits = value.is_number_unsigned() && value.get<std::int64_t>() >= 0;
    return fits ? nullptr : "a whole number, 0 or more";
  }
  static const char* Misfit(const Json& value, const std::vector<std::int64_t>&) {
    const auto misfits = [](const Json& item) { return Misfit(item, std::int64_t{}) != nullptr; };
    const bool fits = value.is_array() && std::none_of(value.begin(), value.end(), misfits);
    return fits ? nullptr : "a list of whole numbers, 0 or more";
  }

  Json json_;
  absl::Status status_;
};

using Action = absl::StatusOr<Response> (*)(Operations&, const std::string& task, Fields&);

absl::StatusOr<Response> Act(Operations& operations, Action action, const Request& request) {
  // An HTML form cannot send this content type, which blocks cross-site request forgery.
  if (!request.Header("content-type").starts_with("application/json")) {
    return Invalid("the request's Content-Type must be application/json");
  }
  bool nested = false;  // deep nesting could overflow the stack when the JSON is copied
  const auto shallow = [&](int depth, Json::parse_event_t, Json&) {
    return !(nested |= depth > 2);
  };
  Json json = Json::parse(request.body, shallow, /*allow_exceptions=*/false);
  if (nested || !json.is_object()) return Invalid("the request's body must be a flat JSON object");
  Fields fields(std::move(json));
  return action(operations, fields.Text("task"), fields);
}

absl::StatusOr<Response> Start(Operations& operations, const std::string& task, Fields& fields) {
  SessionRequest request = {task, fields.Text("policy"), fields.Text("instruction")};
  const auto schedule = ScheduleNamed(fields.Take<std::string>("learn_from").value_or("both"));
  NUDGE_RETURN_IF_ERROR(fields.Finish());
  if (!schedule) return Invalid("'learn_from' must be corrections, reward or both");
  request.schedule = *schedule;
  return Reply(operations.StartSession(request));
}

absl::StatusOr<Response> Stop(Operations& operations, const std::string& task, Fields& fields) {
  NUDGE_RETURN_IF_ERROR(fields.Finish());
  return Reply(operations.StopSession(task));
}

absl::StatusOr<Response> Evaluate(Operations& operations, const std::string& task, Fields& fields) {
  EvaluationRequest request = {task};
  request.versions = fields.Take<std::vector<std::int64_t>>("versions").value_or(request.versions);
  request.episodes = fields.Take<std::int64_t>("episodes").value_or(request.episodes);
  NUDGE_RETURN_IF_ERROR(fields.Finish());
  return Reply(operations.Evaluate(request));
}

absl::StatusOr<Response> Pin(Operations& operations, const std::string& task, Fields& fields) {
  const auto version = fields.Take<std::int64_t>("version");
  NUDGE_RETURN_IF_ERROR(fields.Finish());
  return Reply(operations.PinVersion(task, version));
}

absl::StatusOr<Response> Label(Operations& operations, const std::string& task, Fields& fields) {
  const std::string episode = fields.Text("episode");
  const auto outcome = fields.Take<std::string>("outcome");
  storage::Label label = {.discarded = fields.Take<bool>("discarded")};
  NUDGE_RETURN_IF_ERROR(fields.Finish());
  if (outcome.has_value() == label.discarded.has_value()) {
    return Invalid("give either 'outcome' or 'discarded'");
  }
  if (outcome) label.outcome = OutcomeNamed(*outcome);
  return Reply(operations.LabelEpisode(task, episode, label));
}

// Safe in a header, a shell and any file system, whatever the task is called.
std::string FileName(const std::string& task, std::int64_t version) {
  constexpr std::size_t kMaxStem = 60;
  std::string stem;
  for (const char c : task) {
    if (absl::ascii_isalnum(c) || c == '_') {
      stem += c;
    } else if (!stem.empty() && !stem.ends_with('-')) {
      stem += '-';
    }
  }
  stem = stem.empty() ? "actor" : stem.substr(0, kMaxStem);
  return absl::StrCat(stem, stem.ends_with('-') ? "v" : "-v", version, ".safetensors");
}

absl::StatusOr<Response> Pull(Operations& operations, const std::string& task, Fields& fields) {
  const auto version = fields.Take<std::int64_t>("version");
  NUDGE_RETURN_IF_ERROR(fields.Finish());
  NUDGE_ASSIGN_OR_RETURN(PulledActor pulled, operations.PullActor(task, {version}));
  return Response{
      "application/octet-stream",
      std::move(pulled.file),
      {{"Content-Disposition", "attachment; filename=" + FileName(task, pulled.version)},
       {"Nudge-Reason", pulled.reason}}};
}

absl::StatusOr<Response> ListTasks(Operations& operations, const std::vector<std::string>& policies,
                                   const Request&) {
  NUDGE_ASSIGN_OR_RETURN(const auto sessions, operations.ListSessions());
  Json tasks = Json::array();
  for (const SessionStatus& session : sessions) {
    tasks.push_back({{"task", session.task},
                     {"phase", session.phase},
                     {"episodes", session.episodes},
                     {"robots", session.robots.size()},
                     {"problem", !session.problem.empty()}});
  }
  return Reply({{"tasks", std::move(tasks)}, {"policies", policies}});
}

// A request's query. It remembers the first invalid parameter.
class Query {
 public:
  explicit Query(const Request& request) : left_(request.query) {}

  std::string Text(const char* key) {
    auto found = left_.extract(key);
    return found ? std::move(found.mapped()) : "";
  }

  std::optional<std::int64_t> Number(const char* key) {
    std::int64_t number = 0;
    if (!left_.contains(key)) return std::nullopt;
    if (!absl::SimpleAtoi(Text(key), &number))
      status_.Update(Invalid("'", key, "' must be a whole number"));
    return number;
  }

  absl::Status Finish(const char* known) const {
    return status_.ok() && !left_.empty() ? Invalid("the parameters are ", known) : status_;
  }

 private:
  std::map<std::string, std::string> left_;
  absl::Status status_;
};

absl::StatusOr<Response> ShowEpisode(Operations& operations, const Request& request) {
  Query query(request);
  const std::string task = query.Text("task"), episode = query.Text("episode");
  NUDGE_RETURN_IF_ERROR(query.Finish("task and episode"));
  return Reply(operations.GetEpisode(task, episode));
}

absl::StatusOr<Response> ShowPicture(Operations& operations, const Request& request) {
  Query query(request);
  const std::string task = query.Text("task"), episode = query.Text("episode"),
                    camera = query.Text("camera");
  const std::int64_t tick = query.Number("tick").value_or(0);
  NUDGE_RETURN_IF_ERROR(query.Finish("task, episode, tick and camera"));
  NUDGE_ASSIGN_OR_RETURN(std::string jpeg, operations.GetPicture(task, episode, tick, camera));
  return Response{"image/jpeg", std::move(jpeg)};
}

absl::StatusOr<Response> Compare(Operations& operations, const Request& request) {
  Query query(request);
  const ComparisonRequest asked = {query.Text("task"), query.Text("episode"),
                                   query.Number("version"), query.Number("first_tick").value_or(0)};
  NUDGE_RETURN_IF_ERROR(query.Finish("task, episode, version and first_tick"));
  return Reply(operations.Compare(asked));
}

absl::StatusOr<Response> ShowTask(Operations& operations, DashboardCache& dashboard,
                                  const Request& request) {
  constexpr std::int64_t kFitsShown = 200;
  Query query(request);
  ViewRequest asked = {.task = query.Text("task"),
                       .episode = query.Number("episode"),
                       .version = query.Number("version")};
  if (request.query.contains("goal") &&
      !(absl::SimpleAtod(query.Text("goal"), &asked.goal) && asked.goal > 0 && asked.goal < 1)) {
    return Invalid("'goal' must be a number between 0 and 1");
  }
  NUDGE_RETURN_IF_ERROR(query.Finish("task, goal, episode and version"));
  NUDGE_ASSIGN_OR_RETURN(const auto fits, operations.GetHistory(asked.task, kFitsShown));
  NUDGE_ASSIGN_OR_RETURN(const View view, dashboard.Look(asked));
  return Reply({{"status", view.status},
                {"trend", view.trend},
                {"stop", view.stop},
                {"recent", view.digest->findings.recent},
                {"frozen", view.digest->findings.frozen},
                {"curve", view.digest->curve},
                {"fits", fits},
                {"robots", view.robots},
                {"episodes", view.episodes},
                {"versions", view.versions},
                {"key_versions", view.key_versions},
                {"version_count", view.digest->versions.size()},
                {"chosen", view.chosen}});
}

}  // namespace

std::vector<Route> ApiRoutes(Operations& operations, DashboardCache& dashboard,
                             const std::vector<std::string>& policies) {
  const auto post = [&](const char* path, Action action) {
    return Route{Method::kPost, path, std::bind_front(Act, std::ref(operations), action)};
  };
  return {{Method::kGet, "/api/tasks", std::bind_front(ListTasks, std::ref(operations), policies)},
          {Method::kGet, "/api/task",
           std::bind_front(ShowTask, std::ref(operations), std::ref(dashboard))},
          {Method::kGet, "/api/episode", std::bind_front(ShowEpisode, std::ref(operations))},
          {Method::kGet, "/api/picture", std::bind_front(ShowPicture, std::ref(operations))},
          {Method::kGet, "/api/compare", std::bind_front(Compare, std::ref(operations))},
          post("/api/start", Start),
          post("/api/stop", Stop),
          post("/api/evaluate", Evaluate),
          post("/api/pin", Pin),
          post("/api/label", Label),
          post("/api/pull", Pull)};
}

}  // namespace nudge::console
