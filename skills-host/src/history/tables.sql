-- Times are seconds since 1970, and days are counted from then in UTC.
-- `skill` is `name@major`. Each `tally` is a `Tally` as JSON.

CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
-- By this a running server notices that its history was deleted and begun again.
INSERT INTO facts VALUES ('id', random());

-- Outlives the retention limit, since it is the log of versions.
CREATE TABLE versions (
    skill      TEXT NOT NULL,
    version    TEXT NOT NULL,
    contract   TEXT NOT NULL,
    source     TEXT,
    changes    TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    last_call  INTEGER,
    last_fault INTEGER,
    ran        INTEGER NOT NULL DEFAULT 0,
    faults     INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (skill, version)
);

-- What the lights are judged on. Each recorder has rows of its own, so that it can drop them alone.
CREATE TABLE slots (
    skill    TEXT NOT NULL,
    start    INTEGER NOT NULL,
    recorder INTEGER NOT NULL,
    version  TEXT NOT NULL,
    tally    TEXT NOT NULL,
    PRIMARY KEY (skill, start, recorder, version)
) WITHOUT ROWID;

-- What the trends are drawn from. A month of one version is 30 rows, however busy it was.
CREATE TABLE days (
    skill   TEXT NOT NULL,
    day     INTEGER NOT NULL,
    version TEXT NOT NULL,
    tally   TEXT NOT NULL,
    hours   TEXT NOT NULL,
    PRIMARY KEY (skill, day, version)
);

-- Verdicts and orders, which each server reads from where it last stopped.
CREATE TABLE notices (
    micros  INTEGER PRIMARY KEY,
    skill   TEXT NOT NULL,
    notice  TEXT NOT NULL,
    call_id TEXT UNIQUE
);
CREATE INDEX notices_by_skill ON notices (skill);

-- Renewed by each server that has the skill suspended.
CREATE TABLE suspensions (
    skill       TEXT NOT NULL,
    recorder    INTEGER NOT NULL,
    by_operator INTEGER NOT NULL,
    last_seen   INTEGER NOT NULL,
    PRIMARY KEY (skill, recorder)
);
