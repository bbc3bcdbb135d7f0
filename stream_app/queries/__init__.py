"""Answers from a replica and the store: scores, recommendations, sessions and listings."""
