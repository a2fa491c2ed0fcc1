nudge_library(storage
  SOURCES backup.cc connection.cc database.cc episodes.cc health.cc ingest.cc migrations.cc
    removal.cc schema.cc soundness.cc targets.cc tasks.cc tick_uses.cc versions.cc
  PUBLIC nudge::domain
  PRIVATE spdlog::spdlog SQLite3::SQLite3 Threads::Threads)
