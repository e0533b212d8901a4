CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL,
    -- Apart from the record, so that one that cannot be read can still be named.
    name TEXT NOT NULL,
    -- JSON: its agent, its latest launch, and the state machine with the queue.
    record TEXT NOT NULL
) STRICT;

-- A driver's own state and its place in the agent's output, as of the last events that it reported.
CREATE TABLE driver_cursors (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    cursor BLOB NOT NULL
) STRICT;

CREATE TABLE prompt_attempts (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- The acceptance order.
    number INTEGER NOT NULL,
    -- JSON.
    attempt TEXT NOT NULL,
    UNIQUE (conversation_id, number)
) STRICT;

-- What each queued attempt will send. Dispatch deletes the row.
CREATE TABLE prompt_payloads (
    attempt_id TEXT PRIMARY KEY REFERENCES prompt_attempts ON DELETE CASCADE,
    -- JSON.
    prompt TEXT NOT NULL
) STRICT;

CREATE TABLE transcript_entries (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    number INTEGER NOT NULL,
    -- The transcript's revision when the entry last changed.
    revision INTEGER NOT NULL,
    -- Milliseconds since the Unix epoch.
    at INTEGER NOT NULL,
    -- JSON.
    entry TEXT NOT NULL,
    PRIMARY KEY (conversation_id, number)
) STRICT;

CREATE INDEX transcript_entries_by_revision ON transcript_entries (conversation_id, revision);

-- A draft belongs to the user's machine, and its conversation need not.
CREATE TABLE drafts (
    conversation_id TEXT PRIMARY KEY,
    -- JSON.
    prompt TEXT NOT NULL
) STRICT;

-- Each item that has been on the waiting list. A row means that it is not announced again.
CREATE TABLE waiting_items (
    id TEXT PRIMARY KEY,
    -- How it left the list, for an answer that comes late. NULL while it waits.
    outcome TEXT,
    closed_at INTEGER
) STRICT;

CREATE INDEX waiting_items_by_age ON waiting_items (closed_at);
