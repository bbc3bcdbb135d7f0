"""The feed: candidates from several sources, a small learned ranker, and a page that keeps each interest."""
