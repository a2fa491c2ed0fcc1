// Formats the result of each command, as text and as JSON.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/operator.h"
#include "nlohmann/json_fwd.hpp"

namespace nudge::cli {

struct Output {
  std::string text;
  std::string json;
};

// One line of JSON, with any invalid UTF-8 replaced.
std::string JsonLine(const nlohmann::json& value);

Output Both(std::string text, const nlohmann::json& value);

Output Show(const SessionStatus& status);
Output Show(const std::vector<SessionStatus>& sessions);
Output Show(const std::vector<VersionSummary>& versions);
Output Show(const EpisodeSummary& episode);
Output Show(const std::vector<EpisodeSummary>& episodes);
Output Show(const std::vector<Fit>& history);
Output Show(const ImportReport& report);
Output Show(const ExportReport& report, const std::filesystem::path& file);
Output Show(const PulledActor& pulled, const std::filesystem::path& file);
Output ShowDeleted(const SessionStatus& last);
Output ShowBackup(std::int64_t bytes, const std::filesystem::path& file);
Output ShowRestored(const std::filesystem::path& folder);

// `nudge episode show`. If the actions could not be compared, `problem` says why.
Output Show(const EpisodeDetail& detail, const std::optional<Comparison>& comparison,
            const std::string& problem);

// Redraws a bar with an estimate of the time left on standard error, if that is a terminal.
ImportProgress ProgressBar();

// `nudge actor apply`, which needs no server.
Output ApplyActor(const std::filesystem::path& actor_file, const std::filesystem::path& input,
                  const std::filesystem::path& output);

}  // namespace nudge::cli
