"""The processes: thin shells around `stream_app`."""
