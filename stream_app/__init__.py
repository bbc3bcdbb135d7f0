"""The library: events, models, storage, learners and queries. It starts no process."""
