nudge_library(storage
  PUBLIC nudge::domain
  PRIVATE nudge::offline spdlog::spdlog SQLite3::SQLite3 Threads::Threads)
