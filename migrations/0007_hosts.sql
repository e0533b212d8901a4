-- How to reach each other host, and what was last seen of it. Each row is one JSON record.
CREATE TABLE host_profiles (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
