-- One commit's way through its gates. `record` is JSON.
CREATE TABLE verifications (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    task_id TEXT NOT NULL,
    job_id TEXT NOT NULL,
    -- Set once its sessions and checkout are gone.
    finished INTEGER NOT NULL,
    evidence_bytes INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX verifications_by_job ON verifications (job_id);
CREATE INDEX verifications_by_task ON verifications (task_id);

-- The command gates that the user gave a project. `record` is JSON.
CREATE TABLE project_gates (
    project_id TEXT NOT NULL,
    name TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (project_id, name)
) STRICT;

-- A mailbox is a lane's task id, "planner", "user" or, as a recipient, "all".
CREATE TABLE messages (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    project_id TEXT NOT NULL,
    sender TEXT NOT NULL,
    sender_name TEXT NOT NULL,
    recipient TEXT NOT NULL,
    recipient_name TEXT NOT NULL,
    text TEXT NOT NULL,
    at INTEGER NOT NULL,
    read INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX messages_by_recipient ON messages (project_id, recipient, read, number);

-- The last broadcast that each mailbox has read.
CREATE TABLE broadcasts_read (
    project_id TEXT NOT NULL,
    mailbox TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (project_id, mailbox)
) STRICT;

CREATE TABLE notes (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL,
    job_id TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX notes_by_job ON notes (project_id, job_id);

-- Layout plans that wait for the user. `record` is JSON.
CREATE TABLE layout_proposals (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
