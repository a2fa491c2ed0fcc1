// The JSON form of each report, as `nudge --json` prints it.
#pragma once

#include "domain/report_fields.h"
#include "domain/reports.h"
#include "nlohmann/json.hpp"

namespace nudge {

#define NUDGE_JSON_FIELD(name) json[#name] = value.name;
#define NUDGE_JSON_MAYBE(name) json[#name] = value.name ? nlohmann::json(*value.name) : nullptr;
#define NUDGE_JSON(Report, FIELDS)                                                 \
  inline void to_json(nlohmann::json& json, const Report& value) {                 \
    FIELDS(NUDGE_JSON_FIELD, NUDGE_JSON_FIELD, NUDGE_JSON_MAYBE, NUDGE_JSON_FIELD, \
           NUDGE_JSON_FIELD)                                                       \
  }

NUDGE_REPORTS(NUDGE_JSON)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImportReport, episodes, ticks, new_ticks, relabelled)

}  // namespace nudge
