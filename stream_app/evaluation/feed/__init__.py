"""The evaluation of the feed on a site's own log."""
