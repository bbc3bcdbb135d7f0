"""The query worker: the HTTP API."""
