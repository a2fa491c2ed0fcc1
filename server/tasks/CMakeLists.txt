nudge_library(tasks OPTIMIZE 1
  PUBLIC nudge::storage nudge::worker
  PRIVATE ICU::uc nudge::aoti spdlog::spdlog
  HEADERS nlohmann_json::nlohmann_json)
