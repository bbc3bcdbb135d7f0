"""A library and what it stores: its tables by owner, transactions, and migrations."""
