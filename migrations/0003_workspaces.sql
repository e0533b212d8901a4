-- The runtime holds these three in memory and only ever reads them whole, so each row is one JSON
-- record. A field that a later release adds has a default.

-- With those that were deleted, which can be restored.
CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
