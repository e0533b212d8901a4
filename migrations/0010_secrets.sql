-- No table here holds a value, or anything made from one.
CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    -- keyring, file or lent
    store TEXT NOT NULL,
    -- The id of the host that lent it.
    lender TEXT NOT NULL,
    version INTEGER NOT NULL,
    masked INTEGER NOT NULL,
    changed_at INTEGER NOT NULL
) STRICT;

CREATE TABLE secret_grants (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE secret_events (
    number INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    name TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;
