find_package(SQLiteCpp CONFIG REQUIRED)
nudge_library(storage
  PUBLIC nudge::domain nudge::offline
  PRIVATE spdlog::spdlog SQLite3::SQLite3 SQLiteCpp Threads::Threads)
