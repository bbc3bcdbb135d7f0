CREATE TABLE IF NOT EXISTS kept (
    name    TEXT PRIMARY KEY,
    value   BLOB NOT NULL,
    expires REAL NOT NULL
);

CREATE INDEX IF NOT EXISTS kept_by_expiry ON kept (expires);

-- Counting the rows would read them all.
CREATE TABLE IF NOT EXISTS total AS SELECT count(*) AS kept FROM kept;
CREATE TRIGGER IF NOT EXISTS one_more AFTER INSERT ON kept BEGIN UPDATE total SET kept = kept + 1; END;
CREATE TRIGGER IF NOT EXISTS one_less AFTER DELETE ON kept BEGIN UPDATE total SET kept = kept - 1; END;
