#include "storage/schema.h"

#include <array>

namespace nudge::storage {
namespace {

constexpr std::int64_t kApplicationId = 0x4e444745;  // "NDGE"

// Entry N takes a database from schema N to N + 1. A released entry never changes: add another.
// Arrays are little-endian float32 blobs, and enums are numbered as in domain/.
constexpr std::array kMigrations = {R"sql(
CREATE TABLE tasks (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  policy TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  instruction TEXT NOT NULL,
  pinned INTEGER,                                -- a version's number
  revision INTEGER NOT NULL DEFAULT 0,           -- rises whenever there is something new to learn
  learned_revision INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE sessions (
  id INTEGER PRIMARY KEY,
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  schedule INTEGER NOT NULL,
  started INTEGER NOT NULL DEFAULT (unixepoch()),
  stopped INTEGER
) STRICT;
CREATE UNIQUE INDEX running_sessions ON sessions (task) WHERE stopped IS NULL;

CREATE TABLE episodes (
  id INTEGER PRIMARY KEY,
  uid TEXT NOT NULL UNIQUE,
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  session INTEGER REFERENCES sessions,           -- that was running when it first arrived
  robot TEXT NOT NULL,
  arrived INTEGER NOT NULL DEFAULT (unixepoch()),
  version TEXT,                                  -- the checksum in its first replan
  outcome INTEGER NOT NULL DEFAULT 0,            -- as the robot reported it
  reward REAL,
  last_features BLOB,
  length INTEGER NOT NULL DEFAULT 0,             -- ticks known to have been made
  ticks INTEGER NOT NULL DEFAULT 0,              -- ticks stored
  human_ticks INTEGER NOT NULL DEFAULT 0,
  last_human INTEGER NOT NULL DEFAULT -1,
  -- The rest is inversion's progress, which can be rebuilt with the targets.
  pass INTEGER NOT NULL DEFAULT 0,               -- a large policy's windows go coarse to fine
  cut_to INTEGER NOT NULL DEFAULT 0,             -- this pass has dealt with every tick before it
  examined INTEGER NOT NULL DEFAULT 0,           -- the length when no more could be cut
  targets INTEGER NOT NULL DEFAULT 0,
  unreachable INTEGER NOT NULL DEFAULT 0,
  recovered INTEGER NOT NULL DEFAULT 0,
  settled INTEGER                                -- the revision at which it was ended and all cut
) STRICT;
CREATE INDEX episodes_by_settling ON episodes (task, settled);

CREATE TABLE ticks (
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  tick INTEGER NOT NULL,
  capture_ns INTEGER NOT NULL,
  control INTEGER NOT NULL,
  reward REAL NOT NULL,
  dropped_before INTEGER NOT NULL,
  state BLOB NOT NULL,
  action BLOB NOT NULL,
  PRIMARY KEY (episode, tick)
) STRICT, WITHOUT ROWID;

CREATE TABLE replans (
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  tick INTEGER NOT NULL,                         -- the first executed
  observation_tick INTEGER NOT NULL,
  version TEXT NOT NULL,
  features BLOB NOT NULL,
  draw BLOB NOT NULL,
  noise BLOB NOT NULL,                           -- empty if the draw itself was decoded
  PRIMARY KEY (episode, tick)
) STRICT;

CREATE TABLE images (
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  tick INTEGER NOT NULL,
  camera TEXT NOT NULL,
  jpeg BLOB NOT NULL,
  PRIMARY KEY (episode, tick, camera)
) STRICT;

-- A relabel or a discard. The newest of each kind holds.
CREATE TABLE labels (
  id INTEGER PRIMARY KEY,
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  made INTEGER NOT NULL DEFAULT (unixepoch()),
  outcome INTEGER,
  discarded INTEGER,
  CHECK ((outcome IS NULL) != (discarded IS NULL))
) STRICT;
CREATE INDEX labels_by_episode ON labels (episode);

CREATE VIEW labelled_episodes AS
SELECT *,
  coalesce((SELECT outcome FROM labels WHERE episode = e.id AND outcome IS NOT NULL
            ORDER BY id DESC LIMIT 1), outcome) AS verdict,
  coalesce((SELECT discarded FROM labels WHERE episode = e.id AND discarded IS NOT NULL
            ORDER BY id DESC LIMIT 1), 0) AS discarded
FROM episodes AS e;

CREATE TABLE targets (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  tick INTEGER NOT NULL,
  control INTEGER NOT NULL,
  rows INTEGER NOT NULL,
  error REAL NOT NULL,
  calls INTEGER NOT NULL,
  features BLOB NOT NULL,
  noise BLOB NOT NULL,
  UNIQUE (episode, tick)
) STRICT;

CREATE TABLE versions (
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  number INTEGER NOT NULL,
  checksum TEXT NOT NULL,
  origin TEXT NOT NULL,
  parent INTEGER NOT NULL,
  targets_seen INTEGER NOT NULL,
  episodes_seen INTEGER NOT NULL,
  made INTEGER NOT NULL DEFAULT (unixepoch()),
  file BLOB NOT NULL,
  PRIMARY KEY (task, number)
) STRICT;
CREATE UNIQUE INDEX versions_by_checksum ON versions (task, checksum, number);

-- A version runs until it has this many episodes, or failures, in all.
CREATE TABLE evaluations (
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  version INTEGER NOT NULL,
  episodes INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  PRIMARY KEY (task, version)
) STRICT;

-- Written with each version, so a restart carries on from exactly that one.
CREATE TABLE learners (
  task INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
  seen_target INTEGER NOT NULL,                  -- how far it had read each of these
  seen_revision INTEGER NOT NULL,
  seen_label INTEGER NOT NULL,
  state BLOB NOT NULL
) STRICT;
)sql"};

}  // namespace

absl::Status Migrate(Connection& sql) {
  NUDGE_ASSIGN_OR_RETURN(const auto application, sql.Integer("PRAGMA application_id"));
  NUDGE_ASSIGN_OR_RETURN(const auto version, sql.Integer("PRAGMA user_version"));
  NUDGE_ASSIGN_OR_RETURN(const auto objects, sql.Integer("SELECT count(*) FROM sqlite_schema"));
  const bool empty = application == 0 && version == 0 && objects == 0;
  if ((!empty && application != kApplicationId) || version < 0) {
    return absl::FailedPreconditionError("it is another program's database; use another folder");
  }
  if (version > std::ssize(kMigrations)) {
    return absl::FailedPreconditionError(absl::StrCat("it has schema ", version,
                                                      " but this nudge knows only up to ",
                                                      kMigrations.size(), "; upgrade nudge"));
  }
  NUDGE_RETURN_IF_ERROR(sql.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
      "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864"));
  if (version == std::ssize(kMigrations)) return absl::OkStatus();
  std::string script = "BEGIN IMMEDIATE;";
  for (std::size_t i = version; i < kMigrations.size(); ++i) script += kMigrations[i];
  absl::StrAppend(&script, "PRAGMA application_id = ", kApplicationId,
                  "; PRAGMA user_version = ", kMigrations.size(), "; COMMIT");
  return sql.RunScript(script);
}

}  // namespace nudge::storage
