"""The learner of a rating partition: users, their ratings, and the E step."""
