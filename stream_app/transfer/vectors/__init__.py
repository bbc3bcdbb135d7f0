"""Files of ids with their vectors."""
