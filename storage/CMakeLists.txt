nudge_library(storage
  SOURCES connection.cc database.cc episodes.cc ingest.cc schema.cc targets.cc tasks.cc versions.cc
  PUBLIC nudge::domain
  PRIVATE SQLite3::SQLite3 Threads::Threads)
