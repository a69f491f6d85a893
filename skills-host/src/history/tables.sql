-- Times are seconds since 1970, and days are counted from then in UTC.
-- `skill` is `name@major`. Each `tally` is a `Tally` as JSON.

CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
-- The random `id` lets a running server notice that its history was deleted and made anew.
INSERT INTO facts VALUES ('id', random());

-- The log of versions. The retention limit does not apply to it.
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

-- The recent counts for the lights. Each recorder has its own rows, so that it can delete only those.
CREATE TABLE slots (
    skill    TEXT NOT NULL,
    start    INTEGER NOT NULL,
    recorder INTEGER NOT NULL,
    version  TEXT NOT NULL,
    tally    TEXT NOT NULL,
    PRIMARY KEY (skill, start, recorder, version)
) WITHOUT ROWID;

-- The daily counts for trends. A month of one version is 30 rows, however busy it was.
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

-- Each server in which a skill is suspended keeps renewing its row here.
CREATE TABLE suspensions (
    skill       TEXT NOT NULL,
    recorder    INTEGER NOT NULL,
    by_operator INTEGER NOT NULL,
    last_seen   INTEGER NOT NULL,
    PRIMARY KEY (skill, recorder)
);
