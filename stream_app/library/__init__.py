"""What every subject is built on: the log and the store together, transactions, validation and publishing."""
