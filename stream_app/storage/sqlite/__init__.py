"""The log and the store in SQLite files, for one process."""
