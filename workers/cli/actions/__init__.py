"""What the commands do. It is apart from their options so that `--help` imports none of it."""
