"""The mathematics, in NumPy and without I/O."""
