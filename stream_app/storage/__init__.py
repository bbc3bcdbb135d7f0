"""The log and the store, their backends, and the layout of what is stored."""
