"""The learner of the feed partition: who has liked what, what is popular, and the ranker's weights."""
