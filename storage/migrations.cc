#include "storage/migrations.h"

#include <array>

namespace nudge::storage {
namespace {

// A released entry never changes: add another. Arrays are little-endian float32 blobs, and enums
// are numbered as in domain/.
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
)sql",
                                    R"sql(
ALTER TABLE tasks ADD deleted INTEGER NOT NULL DEFAULT 0;  -- its rows are being removed
ALTER TABLE tasks ADD shapes_state INTEGER NOT NULL DEFAULT 0;  -- of its policy; 0 until served
ALTER TABLE tasks ADD shapes_action INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD shapes_features INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD shapes_noise INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD shapes_horizon INTEGER NOT NULL DEFAULT 0;
ALTER TABLE learners ADD checksum TEXT;                    -- of the state

CREATE TABLE pulls (
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  version INTEGER NOT NULL,
  PRIMARY KEY (task, version)
) STRICT, WITHOUT ROWID;

-- Filled and emptied to see whether a disk has room again.
CREATE TABLE scratch (bytes BLOB) STRICT;

-- A deleted task's label ids are used again, so a learner counts only its own task's.
ALTER TABLE tasks ADD last_label INTEGER NOT NULL DEFAULT 0;
UPDATE tasks SET last_label = (SELECT coalesce(max(l.id), 0)
  FROM labels AS l JOIN episodes AS e ON e.id = l.episode WHERE e.task = tasks.id);
UPDATE learners SET seen_label = min(seen_label, (SELECT last_label FROM tasks WHERE id = task));

-- An episode's newest labels, copied here by a trigger.
DROP VIEW labelled_episodes;
ALTER TABLE episodes ADD relabelled INTEGER;
ALTER TABLE episodes ADD discarded INTEGER NOT NULL DEFAULT 0;
UPDATE episodes AS e SET
  relabelled = (SELECT outcome FROM labels AS l WHERE episode = e.id AND l.outcome IS NOT NULL
                ORDER BY l.id DESC LIMIT 1),
  discarded = coalesce((SELECT discarded FROM labels AS l WHERE episode = e.id
                        AND l.discarded IS NOT NULL ORDER BY l.id DESC LIMIT 1), 0)
WHERE id IN (SELECT episode FROM labels);
CREATE TRIGGER apply_label AFTER INSERT ON labels BEGIN
  UPDATE episodes SET relabelled = coalesce(new.outcome, relabelled),
    discarded = coalesce(new.discarded, discarded) WHERE id = new.episode;
  UPDATE tasks SET last_label = new.id WHERE id = (SELECT task FROM episodes WHERE id = new.episode);
END;

-- An episode is abandoned while its robot is silent without having ended it.
ALTER TABLE episodes ADD heard INTEGER NOT NULL DEFAULT 0;
ALTER TABLE episodes ADD abandoned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX running_episodes ON episodes (task) WHERE outcome = 0 AND abandoned = 0;

-- Inversion's queue. `waiting` is in ticks.
ALTER TABLE episodes ADD closed INTEGER AS (outcome != 0 OR abandoned);
ALTER TABLE episodes ADD waiting INTEGER AS (iif(
  settled IS NULL AND (outcome != 0 OR
    (examined < length AND (cut_to <= last_human OR (abandoned AND human_ticks > 0)))),
  max(1, length - cut_to), 0));
CREATE INDEX uncut_episodes ON episodes (task, closed, pass) WHERE waiting > 0;

-- Sums over a task's episodes, kept by triggers so that a status reads one row.
CREATE TABLE totals (
  task INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
  episodes INTEGER NOT NULL,
  ticks INTEGER NOT NULL,
  human_ticks INTEGER NOT NULL,
  length INTEGER NOT NULL,
  targets INTEGER NOT NULL,
  unreachable INTEGER NOT NULL,
  recovered INTEGER NOT NULL,
  waiting INTEGER NOT NULL
) STRICT;
INSERT INTO totals SELECT task, count(*), sum(ticks), sum(human_ticks), sum(length), sum(targets),
  sum(unreachable), sum(recovered), sum(waiting) FROM episodes GROUP BY task;
CREATE TRIGGER count_episode AFTER INSERT ON episodes BEGIN
  INSERT INTO totals VALUES (new.task, 1, 0, 0, 0, 0, 0, 0, 0)
  ON CONFLICT DO UPDATE SET episodes = episodes + 1;
END;
CREATE TRIGGER update_totals AFTER UPDATE ON episodes BEGIN
  UPDATE totals SET ticks = ticks + new.ticks - old.ticks,
    human_ticks = human_ticks + new.human_ticks - old.human_ticks,
    length = length + new.length - old.length,
    targets = targets + new.targets - old.targets,
    unreachable = unreachable + new.unreachable - old.unreachable,
    recovered = recovered + new.recovered - old.recovered,
    waiting = waiting + new.waiting - old.waiting
  WHERE task = new.task;
END;

-- The same for each version, over the episodes that are evidence about it. Autonomy is in
-- billionths, so that taking an episode out again is exact.
ALTER TABLE episodes ADD verdict INTEGER AS (coalesce(relabelled, outcome));
ALTER TABLE episodes ADD judged INTEGER
  AS (verdict NOT IN (0, 4) AND NOT discarded AND version IS NOT NULL);
ALTER TABLE episodes ADD succeeded INTEGER AS (verdict = 1 AND human_ticks = 0);
ALTER TABLE episodes ADD autonomy INTEGER
  AS ((verdict = 1) * (1000000000 - 1000000000 * human_ticks / max(ticks, 1)));
CREATE TABLE evidence (
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  checksum TEXT NOT NULL,
  episodes INTEGER NOT NULL,
  successes INTEGER NOT NULL,
  autonomy INTEGER NOT NULL,
  PRIMARY KEY (task, checksum)
) STRICT, WITHOUT ROWID;
INSERT INTO evidence SELECT task, version, count(*), sum(succeeded), sum(autonomy)
  FROM episodes WHERE judged GROUP BY task, version;
CREATE TRIGGER update_evidence AFTER UPDATE ON episodes WHEN old.judged OR new.judged BEGIN
  UPDATE evidence SET episodes = episodes - 1, successes = successes - old.succeeded,
    autonomy = autonomy - old.autonomy
  WHERE old.judged AND task = old.task AND checksum = old.version;
  INSERT INTO evidence SELECT new.task, new.version, 1, new.succeeded, new.autonomy WHERE new.judged
  ON CONFLICT DO UPDATE SET episodes = episodes + 1, successes = successes + excluded.successes,
    autonomy = autonomy + excluded.autonomy;
END;
)sql",
                                    R"sql(
ALTER TABLE tasks ADD withheld TEXT NOT NULL DEFAULT '';  -- why the last round published nothing

-- The number by which people know an episode: from 1, in its task's order of arrival.
ALTER TABLE episodes ADD number INTEGER NOT NULL DEFAULT 0;
UPDATE episodes SET number = ranked.number
FROM (SELECT id, row_number() OVER (PARTITION BY task ORDER BY id) AS number FROM episodes) AS ranked
WHERE ranked.id = episodes.id;
CREATE INDEX episodes_by_number ON episodes (task, number);
CREATE TRIGGER number_episode AFTER INSERT ON episodes BEGIN
  UPDATE episodes SET number = (SELECT max(number) + 1 FROM episodes WHERE task = new.task)
  WHERE id = new.id;
END;

-- Those of its human_ticks that the robot counted but that were never stored.
ALTER TABLE episodes ADD lost_human_ticks INTEGER NOT NULL DEFAULT 0;

-- Whether it is inverted again when a session starts. In the targets of schema 2, the rows after a
-- takeover's end repeat its last action.
ALTER TABLE episodes ADD invert_again INTEGER NOT NULL DEFAULT 0;
UPDATE episodes SET invert_again = 1 WHERE human_ticks > 0 AND (cut_to > 0 OR pass > 0);
CREATE INDEX episodes_to_invert_again ON episodes (task, number) WHERE invert_again;

-- Ticks that their robot reported as unusable.
CREATE TABLE unusable_ticks (
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  tick INTEGER NOT NULL,
  PRIMARY KEY (episode, tick)
) STRICT, WITHOUT ROWID;

-- What became of each human tick that inversion has examined. It is rebuilt with the targets.
CREATE TABLE tick_uses (
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  tick INTEGER NOT NULL,
  use INTEGER NOT NULL,
  PRIMARY KEY (episode, tick)
) STRICT, WITHOUT ROWID;
CREATE INDEX troubled_ticks ON tick_uses (episode, use) WHERE use >= 3;

-- Their sums over a task's episodes that are not discarded, with -1 for the human ticks of those
-- that are, and -2 for lost ones.
CREATE TABLE use_totals (
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  use INTEGER NOT NULL,
  ticks INTEGER NOT NULL,
  PRIMARY KEY (task, use)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER add_use AFTER INSERT ON tick_uses BEGIN
  INSERT INTO use_totals SELECT task, new.use, 1 FROM episodes
  WHERE id = new.episode AND NOT discarded ON CONFLICT DO UPDATE SET ticks = ticks + 1;
END;
CREATE TRIGGER remove_use AFTER DELETE ON tick_uses BEGIN
  UPDATE use_totals SET ticks = ticks - 1
  WHERE task = (SELECT task FROM episodes WHERE id = old.episode AND NOT discarded) AND use = old.use;
END;
CREATE TRIGGER discard_uses AFTER UPDATE OF discarded ON episodes
WHEN new.discarded != old.discarded BEGIN
  INSERT INTO use_totals SELECT new.task, use, (old.discarded - new.discarded) * count(*)
  FROM tick_uses WHERE episode = new.id GROUP BY use
  ON CONFLICT DO UPDATE SET ticks = ticks + excluded.ticks;
END;
CREATE TRIGGER count_unexamined AFTER UPDATE ON episodes
WHEN old.discarded OR new.discarded OR old.lost_human_ticks != new.lost_human_ticks BEGIN
  INSERT INTO use_totals VALUES
    (new.task, -1, new.discarded * new.human_ticks - old.discarded * old.human_ticks),
    (new.task, -2,
     (1 - new.discarded) * new.lost_human_ticks - (1 - old.discarded) * old.lost_human_ticks)
  ON CONFLICT DO UPDATE SET ticks = ticks + excluded.ticks;
END;
INSERT INTO use_totals SELECT task, -1, sum(human_ticks) FROM episodes WHERE discarded GROUP BY task;
INSERT INTO tick_uses SELECT episode, tick, error > 0.01 FROM targets WHERE control = 1;

-- What a version had when its evaluation began, which compares only the episodes since.
ALTER TABLE evaluations ADD episodes_before INTEGER NOT NULL DEFAULT 0;
ALTER TABLE evaluations ADD successes_before INTEGER NOT NULL DEFAULT 0;

-- The sixth power of autonomy, also in billionths.
ALTER TABLE episodes ADD near_autonomy INTEGER
  AS (CAST(autonomy / 1e9 * autonomy / 1e9 * autonomy / 1e9 * autonomy / 1e9 * autonomy / 1e9
           * autonomy AS INTEGER));
ALTER TABLE evidence ADD near_autonomy INTEGER NOT NULL DEFAULT 0;
UPDATE evidence SET near_autonomy = summed.total
FROM (SELECT task, version, sum(near_autonomy) AS total FROM episodes WHERE judged
      GROUP BY task, version) AS summed
WHERE summed.task = evidence.task AND summed.version = evidence.checksum;
DROP TRIGGER update_evidence;
CREATE TRIGGER update_evidence AFTER UPDATE ON episodes WHEN old.judged OR new.judged BEGIN
  UPDATE evidence SET episodes = episodes - 1, successes = successes - old.succeeded,
    autonomy = autonomy - old.autonomy, near_autonomy = near_autonomy - old.near_autonomy
  WHERE old.judged AND task = old.task AND checksum = old.version;
  INSERT INTO evidence
  SELECT new.task, new.version, 1, new.succeeded, new.autonomy, new.near_autonomy WHERE new.judged
  ON CONFLICT DO UPDATE SET episodes = episodes + 1, successes = successes + excluded.successes,
    autonomy = autonomy + excluded.autonomy, near_autonomy = near_autonomy + excluded.near_autonomy;
END;
)sql",
                                    R"sql(
-- As JSON: the names of its policy's joints and cameras, and its rate. Empty until it is served.
ALTER TABLE tasks ADD description TEXT NOT NULL DEFAULT '';

-- Every round starts anew, so a learner is only a note of what its last version covers.
ALTER TABLE learners DROP state;
ALTER TABLE learners DROP checksum;
ALTER TABLE learners ADD imitated INTEGER NOT NULL DEFAULT 0;    -- a target's id
ALTER TABLE learners ADD reinforced INTEGER NOT NULL DEFAULT 0;  -- a count of transitions
UPDATE learners SET imitated = seen_target, reinforced = EXISTS (
  SELECT 1 FROM versions WHERE task = learners.task AND origin = 'q-learning');

-- How well each learned version fits the data. domain/reports.h explains the columns.
CREATE TABLE fits (
  task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
  version INTEGER NOT NULL,
  held_out INTEGER NOT NULL,
  error REAL NOT NULL,
  frozen_error REAL NOT NULL,
  unreachable REAL NOT NULL,
  critic_loss REAL,
  contradicted REAL NOT NULL,
  one_episode INTEGER,
  other_episode INTEGER,
  PRIMARY KEY (task, version)
) STRICT, WITHOUT ROWID;

-- A preview is only for people to watch. No policy is given one.
ALTER TABLE images ADD preview INTEGER NOT NULL DEFAULT 0;

-- A forked episode has no images of its own, and reads those of this one.
ALTER TABLE episodes ADD images_of INTEGER REFERENCES episodes;
CREATE INDEX forked_episodes ON episodes (images_of) WHERE images_of IS NOT NULL;

-- The id that an import would give each part of an episode between its gaps, so that importing an
-- export adds nothing. An import brings this up to date first.
CREATE TABLE content_ids (
  content TEXT NOT NULL,
  episode INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
  whole INTEGER NOT NULL,                        -- the part is all of an episode that has ended
  PRIMARY KEY (content, episode)
) STRICT, WITHOUT ROWID;
CREATE INDEX content_ids_by_episode ON content_ids (episode);
ALTER TABLE episodes ADD identified INTEGER NOT NULL DEFAULT 0;  -- ticks, plus 1 if ended, then
CREATE INDEX unidentified_episodes ON episodes (task) WHERE identified != ticks + (outcome != 0);

-- The size of the task's images, replans and versions. Ingest adds the first two.
ALTER TABLE tasks ADD bytes INTEGER NOT NULL DEFAULT 0;
UPDATE tasks SET bytes =
  (SELECT coalesce(sum(length(file)), 0) FROM versions WHERE task = tasks.id) +
  (SELECT coalesce(sum(length(jpeg)), 0) FROM episodes CROSS JOIN images ON episode = id
   WHERE task = tasks.id) +
  (SELECT coalesce(sum(length(features) + length(draw) + length(noise)), 0)
   FROM episodes CROSS JOIN replans ON episode = id WHERE task = tasks.id);
CREATE TRIGGER add_version AFTER INSERT ON versions BEGIN
  UPDATE tasks SET bytes = bytes + length(new.file) WHERE id = new.task;
END;
CREATE TRIGGER prune_version AFTER UPDATE OF file ON versions BEGIN
  UPDATE tasks SET bytes = bytes + length(new.file) - length(old.file) WHERE id = new.task;
END;
CREATE TRIGGER prune_image AFTER DELETE ON images BEGIN
  UPDATE tasks SET bytes = bytes - length(old.jpeg)
  WHERE id = (SELECT task FROM episodes WHERE id = old.episode);
END;
)sql"};

}  // namespace

std::span<const char* const> Migrations() { return kMigrations; }

}  // namespace nudge::storage
