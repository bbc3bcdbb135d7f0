CREATE TABLE rewritten AS SELECT * FROM "{table}";
DELETE FROM "{table}";
INSERT INTO "{table}" SELECT * FROM rewritten;
DROP TABLE rewritten;
