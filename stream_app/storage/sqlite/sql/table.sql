CREATE TABLE IF NOT EXISTS "{table}" (
    grp   INTEGER NOT NULL,  -- 0 where the table's keys are not pairs
    key           NOT NULL,  -- no type, so that the id '007' stays text and the key 7 stays a number
    value BLOB NOT NULL,
    PRIMARY KEY (grp, key)
) WITHOUT ROWID;
