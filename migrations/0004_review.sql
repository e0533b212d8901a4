-- A file is viewed for as long as it has this version.
CREATE TABLE review_marks (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    path BLOB NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (task_id, path)
) STRICT;

-- Files as they were when comments were made on them. One is read only once its file has changed.
CREATE TABLE review_texts (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    -- SHA-256.
    hash BLOB NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (task_id, hash)
) STRICT;

-- Where a comment's line is now is worked out on each read.
CREATE TABLE review_comments (
    id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    path BLOB NOT NULL,
    -- The file's path at the merge base, by which it is found after another rename.
    former_path BLOB NOT NULL,
    on_old_side INTEGER NOT NULL,
    line INTEGER NOT NULL,
    -- In review_texts.
    hash BLOB NOT NULL,
    quote TEXT NOT NULL,
    text TEXT NOT NULL,
    created_at INTEGER NOT NULL DEFAULT (unixepoch()),
    -- Of the request that is sending it, so that a repeat sends the same comments.
    sending BLOB,
    sent_at INTEGER
) STRICT;

CREATE INDEX review_comments_by_task ON review_comments (task_id);

-- Written before any file changes. The files themselves are under the discard's recovery ref.
CREATE TABLE review_discards (
    id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    -- Of the request, until it has its receipt. A repeat then finishes this discard.
    unfinished BLOB,
    summary TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE review_pull_requests (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    -- A lumbridge.v1.PullRequest.
    last_seen BLOB NOT NULL
) STRICT;
