"""Data on its way in and out: tables, vectors, archives, and a change of encoder."""
