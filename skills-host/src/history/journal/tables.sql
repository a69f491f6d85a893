-- Format 1 of the journal. Times are microseconds since 1970.

-- Has one row.
CREATE TABLE journal (
    secret BLOB NOT NULL,
    last_revision INTEGER NOT NULL DEFAULT 0,
    outcome_bytes INTEGER NOT NULL DEFAULT 0,
    unfinished_bytes INTEGER NOT NULL DEFAULT 0,
    row_bytes INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    is_outcome INTEGER NOT NULL,
    name TEXT NOT NULL,
    revision INTEGER NOT NULL,
    expires INTEGER,
    value TEXT NOT NULL,
    UNIQUE (is_outcome, name)
) STRICT;
CREATE INDEX records_by_expiry ON records (expires) WHERE expires IS NOT NULL;

-- The module `row_batch` describes the two blobs.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    newest INTEGER NOT NULL,
    labels BLOB NOT NULL,
    entries BLOB NOT NULL
) STRICT;
CREATE INDEX batches_by_time ON batches (newest);
