"""The `Log` and `Store` protocols, and their backends. They hold bytes, and know no model."""
