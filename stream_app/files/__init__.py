"""The files that people bring and take away: tables of ratings and labels, and vectors."""
