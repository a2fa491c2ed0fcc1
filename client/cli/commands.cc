#include "client/cli/commands.h"

#include <unistd.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "actor/actor.h"
#include "client/cli/table.h"
#include "client/error.h"
#include "domain/reports_json.h"
#include "domain/status_macros.h"

namespace nudge::cli {
namespace {

using absl::StrCat;

std::string Also(std::int64_t count, const char* what) {
  return count == 0 ? "" : StrCat(", ", count, " ", what);
}

const char* Remark(const VersionSummary& version) {
  if (version.pruned) return "no weights";
  if (version.pinned) return "pinned";
  return version.running ? "running" : "";
}

std::string OriginOf(const VersionSummary& version) {
  if (version.origin == kPriorOrigin) return "frozen policy";
  if (version.origin == kZeroOrigin) return "zero noise";
  return version.origin == kTicketOrigin ? "constant noise" : version.origin;
}

bool Helped(const EpisodeSummary& episode) {
  return OutcomeNamed(episode.outcome) == Outcome::kSuccess &&
         !IsUnaidedSuccess(Outcome::kSuccess, episode.human_ticks);
}

std::string PedalLine(const SessionStatus& status) {
  if (status.human_ticks == 0) return "";
  const PedalCounts& pedal = status.pedal;
  return StrCat(status.human_ticks, " ticks: ", pedal.taught, " taught", Also(pedal.idle, "idle"),
                Also(pedal.unreachable, "unreachable"),
                Also(pedal.unusable, "with an unusable frame"),
                Also(pedal.wrong_rate, "at a wrong rate"), Also(pedal.discarded, "discarded"),
                Also(pedal.lost, "lost"), Also(pedal.waiting, "waiting"));
}

std::string EpisodeTable(const std::vector<EpisodeSummary>& episodes) {
  Table rows = {{"EPISODE", "ID", "ROBOT", "VERSION", "TICKS", "IN TAKEOVERS", "OUTCOME"}};
  for (const EpisodeSummary& episode : episodes) {
    rows.push_back({StrCat(episode.number), episode.id.substr(0, 12), episode.robot,
                    episode.version < 0 ? "-" : StrCat(episode.version), StrCat(episode.ticks),
                    StrCat(episode.human_ticks),
                    StrCat(episode.outcome, Helped(episode) ? " with help" : "",
                           episode.discarded ? " (discarded)" : "")});
  }
  return Align(rows);
}

}  // namespace

std::string JsonLine(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Output Both(std::string text, const nlohmann::json& value) {
  return {std::move(text), JsonLine(value)};
}

Output Show(const SessionStatus& status) {
  Table rows = {
      {"task", status.task},
      {"policy", status.policy},
      {"instruction", status.instruction},
      {"phase", status.phase},
      {"robots", status.robots.empty() ? "none" : absl::StrJoin(status.robots, ", ")},
      {"episodes", StrCat(status.episodes)},
      {"ticks", StrCat(status.ticks, Also(status.human_ticks, "of them in takeovers"),
                       Also(status.missing_ticks, "more never arrived"))},
      {"pedal", PedalLine(status)},
      {"targets", StrCat(status.targets, Also(status.unreachable, "beyond the policy's reach"))},
      {"pending", StrCat(status.pending)},
      {"version", StrCat(status.running_version, status.pinned ? " (pinned)" : "", " runs, ",
                         status.latest_version, " is the latest")},
      {"evaluation", status.evaluation_episodes == 0
                         ? ""
                         : StrCat("needs ", status.evaluation_episodes,
                                  " more episodes at most; `nudge actor list` shows the scores")},
      {"disk", absl::StrFormat("%.1f MB", static_cast<double>(status.disk_bytes) / 1e6)},
      {"diagnosis", status.diagnosis.finding},
      {"next step", status.diagnosis.advice},
      {"problem", status.problem}};
  std::erase_if(rows, [](const auto& row) { return row[1].empty(); });
  return Both(Align(rows), status);
}

Output Show(const std::vector<SessionStatus>& sessions) {
  Table rows = {{"TASK", "POLICY", "PHASE", "ROBOTS", "EPISODES", "TAKEOVER TICKS", "VERSION"}};
  for (const SessionStatus& status : sessions) {
    rows.push_back({status.task, status.policy, status.phase, StrCat(status.robots.size()),
                    StrCat(status.episodes), StrCat(status.human_ticks),
                    StrCat(status.running_version)});
  }
  return Both(sessions.empty() ? "no tasks yet; `nudge session start` makes one\n" : Align(rows),
              sessions);
}

Output Show(const std::vector<VersionSummary>& versions) {
  Table rows = {{"VERSION", "ORIGIN", "CORRECTIONS", "UNAIDED", "95% INTERVAL", "AUTONOMY", ""}};
  for (const VersionSummary& version : versions) {
    const bool tried = version.episodes > 0;
    rows.push_back(
        {StrCat(version.number), OriginOf(version), StrCat(version.targets_seen),
         tried ? StrCat(version.successes, "/", version.episodes) : "-",
         tried
             ? absl::StrFormat("%.0f-%.0f%%", 100 * version.success_low, 100 * version.success_high)
             : "-",
         tried ? absl::StrFormat("%.0f%%", 100 * version.autonomy) : "-", Remark(version)});
  }
  return Both(Align(rows), versions);
}

Output Show(const EpisodeSummary& episode) { return Both(EpisodeTable({episode}), episode); }

Output Show(const std::vector<EpisodeSummary>& episodes) {
  return Both(EpisodeTable(episodes), episodes);
}

Output Show(const std::vector<Fit>& history) {
  Table rows = {{"VERSION", "HELD-OUT ERROR", "FROZEN POLICY'S", "UNREACHABLE", "CONTRADICTED",
                 "CRITICS' LOSS"}};
  for (const Fit& fit : history) {
    rows.push_back({StrCat(fit.version),
                    fit.held_out > 0 ? absl::StrFormat("%.3g", fit.error) : "-",
                    fit.held_out > 0 ? absl::StrFormat("%.3g", fit.frozen_error) : "-",
                    absl::StrFormat("%.0f%%", 100 * fit.unreachable),
                    absl::StrFormat("%.0f%%", 100 * fit.contradicted),
                    fit.critic_loss ? absl::StrFormat("%.2f", *fit.critic_loss) : "-"});
  }
  return Both(history.empty() ? "nothing has been learned yet\n" : Align(rows), history);
}

Output Show(const ImportReport& report) {
  return Both(StrCat("imported ", report.episodes, " episodes with ", report.ticks, " ticks",
                     Also(report.ticks - report.new_ticks, "of them already stored"),
                     Also(report.relabelled, "episodes relabelled"), "\n"),
              report);
}

Output Show(const ExportReport& report, const std::filesystem::path& file) {
  return Both(StrCat("wrote ", report.episodes, " episodes with ", report.ticks, " ticks to ",
                     file.string(), "\n"),
              {{"episodes", report.episodes}, {"ticks", report.ticks}, {"output", file.string()}});
}

Output ShowDeleted(const SessionStatus& last) {
  return Both(StrCat("deleted task '", last.task, "' with ", last.episodes, " episodes\n"), last);
}

Output ShowBackup(std::int64_t bytes, const std::filesystem::path& file) {
  return Both(absl::StrFormat("wrote %.1f MB to %s; `nudge restore` makes a data folder of it\n",
                              static_cast<double>(bytes) / 1e6, file.string()),
              {{"bytes", bytes}, {"output", file.string()}});
}

Output ShowRestored(const std::filesystem::path& folder) {
  return Both(StrCat("restored; start nudge-server with --data ", folder.string(), "\n"),
              {{"data", folder.string()}});
}

ImportProgress ProgressBar() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [start = std::chrono::steady_clock::now()](std::int64_t done, std::int64_t total) {
    constexpr int kWidth = 30;
    std::string line;
    if (done < total) {
      const std::string filled(kWidth * done / total, '#');
      line = absl::StrFormat("[%-*s] %d of %d ticks", kWidth, filled, done, total);
      const double taken = Seconds(std::chrono::steady_clock::now() - start).count();
      const auto left = static_cast<int>(taken * (total - done) / std::max<double>(done, 1)) + 1;
      if (done > 0) absl::StrAppendFormat(&line, ", about %d:%02d left", left / 60, left % 60);
    }
    absl::FPrintF(stderr, "\x1b[K%s\r", line);
  };
}

Output Show(const PulledActor& pulled, const std::filesystem::path& file) {
  return Both(
      StrCat("wrote version ", pulled.version, " to ", file.string(), ": ", pulled.reason, "\n"),
      {{"version", pulled.version}, {"reason", pulled.reason}, {"output", file.string()}});
}

Output ApplyActor(const std::filesystem::path& actor_file, const std::filesystem::path& input,
                  const std::filesystem::path& output) {
  const Actor actor = OrThrow(Actor::Load(actor_file));
  const auto states = OrThrow(
      At(input.string(),
         OrThrow(TensorFile::Read(input)).Floats("state", {kAnySize, actor.feature_size()})));
  const std::int64_t rows = states.shape[0];
  TensorFile file;
  file.Put("noise", {rows, actor.horizon(), actor.noise_width()},
           OrThrow(At(input.string(), actor.Mean(states.values))));
  OrThrow(file.Write(output));
  return Both(StrCat("wrote the mean noise for ", rows, " states to ", output.string(), "\n"),
              {{"version", actor.version()}, {"rows", rows}, {"output", output.string()}});
}

}  // namespace nudge::cli
