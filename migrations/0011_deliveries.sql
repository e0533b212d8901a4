-- One request may go to several hosts, as STOP does.
CREATE TABLE deliveries_to_hosts (
    request_id TEXT NOT NULL,
    host_id TEXT NOT NULL,
    -- Microseconds since the Unix epoch, and never the same twice.
    sending INTEGER NOT NULL,
    summary TEXT NOT NULL,
    -- sent, unknown, done, not_done, unproven or closed.
    state TEXT NOT NULL,
    -- The pid of the runtime that it was first sent to.
    runtime INTEGER NOT NULL,
    PRIMARY KEY (request_id, host_id)
) STRICT;
INSERT INTO deliveries_to_hosts SELECT *, 0 FROM deliveries;
DROP TABLE deliveries;
ALTER TABLE deliveries_to_hosts RENAME TO deliveries;
CREATE INDEX deliveries_by_age ON deliveries (sending);
