"""Users and what they have done: ratings, interactions, merges, erasures and the holdout."""
