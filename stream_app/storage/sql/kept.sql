CREATE TABLE IF NOT EXISTS kept (
    name    TEXT PRIMARY KEY,
    value   BLOB NOT NULL,
    expires REAL NOT NULL
);

CREATE INDEX IF NOT EXISTS kept_by_expiry ON kept (expires);
