"""The indexer, which keeps the library in step with its photo folders."""
