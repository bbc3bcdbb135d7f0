CREATE TABLE IF NOT EXISTS checkpoints (
    part     INTEGER PRIMARY KEY,
    commits  INTEGER NOT NULL,
    position INTEGER NOT NULL
);
