-- Times are Unix milliseconds, and 0 is never. Secrets that people hold are kept as their SHA-256.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE people (
  name      TEXT PRIMARY KEY COLLATE NOCASE,
  role      TEXT NOT NULL CHECK (role IN ('viewer', 'approver', 'admin')),
  joined    INTEGER NOT NULL DEFAULT 0,
  withdrawn INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- A link signs its person in, or enrolls a machine that the person then owns.
CREATE TABLE links (
  digest  TEXT PRIMARY KEY,
  person  TEXT NOT NULL REFERENCES people,
  machine TEXT NOT NULL COLLATE NOCASE,
  issuer  TEXT NOT NULL,
  expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sign_ins (
  digest  TEXT PRIMARY KEY,
  person  TEXT NOT NULL REFERENCES people,
  expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Who changed whose access.
CREATE TABLE changes (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL) STRICT;

CREATE TABLE machines (
  id        INTEGER PRIMARY KEY,
  name      TEXT NOT NULL UNIQUE COLLATE NOCASE,
  owner     TEXT NOT NULL REFERENCES people,
  key       TEXT NOT NULL UNIQUE,
  contact   INTEGER NOT NULL,
  withdrawn INTEGER NOT NULL DEFAULT 0,
  hello     TEXT NOT NULL DEFAULT 'null',
  entries   INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Whether the latest decision on each surface was enforced.
CREATE TABLE modes (
  machine  INTEGER NOT NULL REFERENCES machines,
  surface  TEXT NOT NULL,
  enforced INTEGER NOT NULL,
  at       INTEGER NOT NULL,
  PRIMARY KEY (machine, surface)
) STRICT, WITHOUT ROWID;

CREATE TABLE alarms (
  id              INTEGER PRIMARY KEY,
  machine         INTEGER NOT NULL REFERENCES machines,
  kind            TEXT NOT NULL,
  detail          TEXT NOT NULL,
  at              INTEGER NOT NULL,
  acknowledged_by TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX alarms_by_machine ON alarms (machine);

-- A chain is one history of a segment. The alarm that ends it leaves it as evidence.
CREATE TABLE chains (
  id         INTEGER PRIMARY KEY,
  machine    INTEGER NOT NULL REFERENCES machines,
  segment    INTEGER NOT NULL,
  key        TEXT NOT NULL,
  size       INTEGER NOT NULL DEFAULT 0,
  peaks      BLOB NOT NULL DEFAULT x'',
  checkpoint TEXT NOT NULL DEFAULT '',
  ended_by   INTEGER REFERENCES alarms
) STRICT;
CREATE INDEX chains_by_machine ON chains (machine, segment);
CREATE UNIQUE INDEX open_chains ON chains (machine, segment) WHERE ended_by IS NULL;

-- The id is made of the entry's time, so both tables are in the order that pages show.
CREATE TABLE entries (id INTEGER PRIMARY KEY, machine INTEGER NOT NULL, line BLOB NOT NULL) STRICT;
CREATE VIRTUAL TABLE terms USING fts5 (list, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '_'");

-- Running sums by UTC day, so that no page counts entries.
CREATE TABLE days (
  day      INTEGER PRIMARY KEY,
  entries  INTEGER NOT NULL,
  observed INTEGER NOT NULL,
  blocked  INTEGER NOT NULL,
  held     INTEGER NOT NULL
) STRICT;
CREATE TABLE would_stop (
  day      INTEGER NOT NULL,
  code     TEXT NOT NULL,
  verdict  TEXT NOT NULL,
  resource TEXT NOT NULL,
  calls    INTEGER NOT NULL,
  example  TEXT NOT NULL,
  PRIMARY KEY (day, code, verdict, resource)
) STRICT, WITHOUT ROWID;

-- The manifests that a journal vouches for. Only their records are taken.
CREATE TABLE runs (
  machine  INTEGER NOT NULL REFERENCES machines,
  manifest TEXT NOT NULL,
  run      TEXT NOT NULL,
  PRIMARY KEY (machine, manifest)
) STRICT, WITHOUT ROWID;
CREATE INDEX runs_by_id ON runs (machine, run);

CREATE TABLE approvals (
  id        TEXT PRIMARY KEY,
  machine   INTEGER NOT NULL REFERENCES machines,
  gist      TEXT NOT NULL,
  codes     TEXT NOT NULL,
  run       TEXT NOT NULL,
  not_owner INTEGER NOT NULL,
  expires   INTEGER NOT NULL,
  announced INTEGER NOT NULL DEFAULT 0,
  state     TEXT NOT NULL DEFAULT 'requested',
  person    TEXT NOT NULL DEFAULT '',
  reason    TEXT NOT NULL DEFAULT '',
  answer    TEXT NOT NULL DEFAULT '',
  ended     INTEGER NOT NULL DEFAULT 0,
  question  BLOB -- only while it waits
) STRICT;
CREATE INDEX approvals_by_end ON approvals (ended, expires);
