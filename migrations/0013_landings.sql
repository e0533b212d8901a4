-- One JSON record each, as for workspaces.
CREATE TABLE landings (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

-- What the test command wrote. It is kept apart, since it is large and seldom read.
CREATE TABLE landing_outputs (
    id TEXT PRIMARY KEY REFERENCES landings (id) ON DELETE CASCADE,
    output TEXT NOT NULL
) STRICT;
