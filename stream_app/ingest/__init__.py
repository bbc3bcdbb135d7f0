"""The way in: callers' input is validated, becomes events, and is published to the log."""
