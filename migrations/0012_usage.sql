-- The ledger. Rows are only added, until a roll-up replaces the older ones with their sums.
CREATE TABLE usage_ledger (
    id INTEGER PRIMARY KEY,
    observation TEXT NOT NULL
) STRICT;

-- What has been counted of each response, by a hash of its id, so that a repeat adds nothing.
CREATE TABLE usage_seen (
    key INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    tokens TEXT NOT NULL
) STRICT;

-- How far each file and each conversation has been read, whose each thread is, and the clock.
CREATE TABLE usage_notes (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE profiles (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
