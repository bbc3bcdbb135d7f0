"""The staging partition's tables, which hold an archive until it has been applied."""

from stream_app.core.records import Record
from stream_app.storage.table import Table


class Restore(Record, frozen=True, kw_only=True):
    """An archive on its way in. No part is applied until it is `sealed`, and then all are.

    `width` is that of its vectors, and `touched` is when it was last heard of.
    """

    parts: int = 0
    applied: int = 0
    sealed: bool = False
    width: int | None = None
    touched: int = 0


RESTORES: Table[int, Restore] = Table("restores", Restore)  # by the number that its sender chose
STAGED: Table[tuple[int, int], bytes] = Table("staged", bytes)  # by restore and part, its packed facts
