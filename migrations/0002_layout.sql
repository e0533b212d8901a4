-- At most one row: the layout that every window shows.
CREATE TABLE layout (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    revision INTEGER NOT NULL,
    -- JSON: the columns, the selection, the zoom, and where detached panels were.
    arrangement TEXT NOT NULL
) STRICT;

-- What the user has chosen in the palette.
CREATE TABLE picks (
    entry TEXT PRIMARY KEY,
    count INTEGER NOT NULL,
    query TEXT NOT NULL,
    -- Higher is later. A counter, since the clock can go back.
    turn INTEGER NOT NULL
) STRICT;
