find_package(SQLiteCpp CONFIG REQUIRED)
nudge_library(storage OPTIMIZE 1
  PUBLIC nudge::domain
  PRIVATE nudge::offline spdlog::spdlog SQLite3::SQLite3 SQLiteCpp Threads::Threads)
