"""The feed: the crowd's likes, candidates, the ranker, and the lists. The mathematics is in `models/feed`."""
