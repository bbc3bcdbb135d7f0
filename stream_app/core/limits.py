"""The largest ids and vectors that a library takes, from a request or from a file."""

LONGEST_ID = 4096
WIDEST_VECTOR = 4096
