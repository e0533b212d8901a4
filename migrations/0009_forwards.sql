-- Ports of other hosts that this machine listens for. Each row is one JSON record.
CREATE TABLE forwards (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
