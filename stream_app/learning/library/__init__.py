"""The learner of the library partition: images, selections, label codes and dead letters."""
