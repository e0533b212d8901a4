-- Other hosts' lists, as last seen.
CREATE TABLE mirror_rows (
    list TEXT NOT NULL,
    host_id TEXT NOT NULL,
    id TEXT NOT NULL,
    -- The API's message.
    row BLOB NOT NULL,
    UNIQUE (list, host_id, id)
) STRICT;

-- Deletions that wait for their host, and what the user untracked. The id is the target's.
CREATE TABLE tombstones (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- Each mutation that was sent to another host.
CREATE TABLE deliveries (
    request_id TEXT PRIMARY KEY,
    host_id TEXT NOT NULL,
    -- Microseconds since the Unix epoch, and never the same twice.
    sending INTEGER NOT NULL,
    summary TEXT NOT NULL,
    -- sent, unknown, done, not_done or closed.
    state TEXT NOT NULL
) STRICT;
CREATE INDEX deliveries_by_age ON deliveries (sending);

-- Drafts for other hosts' conversations.
CREATE TABLE far_drafts (conversation_id TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;
