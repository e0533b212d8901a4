-- Set for an agent's launch token, which ends with this run of its session.
ALTER TABLE tokens ADD COLUMN launch_run INTEGER;
