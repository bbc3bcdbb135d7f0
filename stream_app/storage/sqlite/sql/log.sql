CREATE TABLE IF NOT EXISTS messages (
    part     INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- the offset of the message's last event
    events   INTEGER NOT NULL,
    payload  BLOB NOT NULL,
    checksum INTEGER,           -- of the other columns; NULL in a message from before there were checksums
    PRIMARY KEY (part, position)
);

-- Kept apart from the messages, so that offsets go on rising after a trim.
CREATE TABLE IF NOT EXISTS ends (
    part     INTEGER PRIMARY KEY,
    position INTEGER NOT NULL
);
