"""The learner process: the loops that feed the learners, and how several processes share the partitions."""
