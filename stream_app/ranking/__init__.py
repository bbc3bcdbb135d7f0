"""The steps that every ranking shares: filters, boosts, caps and cursors."""
