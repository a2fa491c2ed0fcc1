// The JSON form of each report, as `nudge --json` prints it.
#pragma once

#include "domain/report_fields.h"
#include "domain/reports.h"
#include "nlohmann/json.hpp"

namespace nudge {

#define NUDGE_JSON_FIELD(name) json[#name] = value.name;
#define NUDGE_JSON(Report, FIELDS, ...)                            \
  inline void to_json(nlohmann::json& json, const Report& value) { \
    FIELDS(NUDGE_JSON_FIELD, NUDGE_JSON_FIELD) __VA_ARGS__         \
  }

NUDGE_JSON(PedalCounts, NUDGE_PEDAL)
NUDGE_JSON(SessionStatus, NUDGE_STATUS, NUDGE_JSON_FIELD(pedal))
NUDGE_JSON(VersionSummary, NUDGE_VERSION_SUMMARY)
NUDGE_JSON(EpisodeSummary, NUDGE_EPISODE)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImportReport, episodes, ticks, new_ticks, relabelled)

}  // namespace nudge
