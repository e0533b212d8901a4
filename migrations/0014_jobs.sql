-- Each row is an id and one JSON record, from crates/jobs.
CREATE TABLE jobs (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE lanes (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
-- By project.
CREATE TABLE dispatchers (id TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
