"""The learner of each partition, which hands its events to the subjects and commits what they write."""
