"""The event by which a library holds a share of its users out on popularity. No archive has it."""

from stream_app.core.records import Record


class HoldoutSet(Record, frozen=True, kw_only=True, tag="holdout"):
    """A new share of users to hold out. 0 stops the comparison, and the share that is running changes nothing."""

    share: float
