nudge_library(tasks
  PUBLIC nudge::storage nudge::worker
  PRIVATE ICU::uc nudge::aoti spdlog::spdlog)
