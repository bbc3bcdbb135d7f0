"""The types that every other package shares: events, records, errors, the clock and the rating scale."""
