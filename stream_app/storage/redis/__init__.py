"""The log and the store in Redis."""
