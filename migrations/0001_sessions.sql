-- One row: this host.
CREATE TABLE host (
    id TEXT NOT NULL
) STRICT;

-- The first result of each mutation, so that a repeat returns it.
CREATE TABLE receipts (
    request_id TEXT PRIMARY KEY,
    -- SHA-256 of the method and the request.
    fingerprint BLOB NOT NULL,
    -- The encoded response.
    response BLOB NOT NULL,
    created_at INTEGER NOT NULL DEFAULT (unixepoch())
) STRICT;

CREATE INDEX receipts_by_age ON receipts (created_at);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON: the command, folder and variables that each run starts with.
    launch TEXT NOT NULL,
    -- 'new' until the first run is confirmed.
    state TEXT NOT NULL CHECK (state IN ('new', 'running', 'exited', 'lost')),
    -- The request of a launch that is committed but not confirmed.
    launch_request TEXT,
    removing INTEGER NOT NULL,
    run INTEGER NOT NULL,
    -- For display. Nothing is ever signalled by a stored pid.
    pid INTEGER,
    keeper_pid INTEGER,
    exit_code INTEGER,
    signal INTEGER,
    -- As they were when the state last changed. While a session runs, its journal is the truth.
    cwd TEXT NOT NULL,
    title TEXT NOT NULL,
    columns INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    bells INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    ended_at INTEGER
) STRICT;

-- Tokens that allow less than the owner's.
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    hash BLOB NOT NULL UNIQUE,
    capability TEXT NOT NULL,
    -- NULL for the whole host.
    session_id TEXT
) STRICT;
