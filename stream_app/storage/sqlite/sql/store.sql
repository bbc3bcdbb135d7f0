CREATE TABLE IF NOT EXISTS checkpoints (
    part     INTEGER PRIMARY KEY,
    commits  INTEGER NOT NULL,
    position INTEGER NOT NULL
);

-- Commits whose rows may not be in their tables yet. Each record has all the writes of one.
CREATE TABLE IF NOT EXISTS journal (
    number INTEGER PRIMARY KEY,
    record BLOB NOT NULL
);
