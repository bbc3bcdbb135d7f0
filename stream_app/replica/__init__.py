"""A process's own copy of the images, the label codes and the taste model."""
