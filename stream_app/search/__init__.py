"""Search, by Similar Behavior Learning: selections, label codes and sessions.

The mathematics is in `models/retrieval`.
"""
