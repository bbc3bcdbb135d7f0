"""The library partition's tables of dead letters."""

from stream_app.core.events import Refused
from stream_app.core.records import Row
from stream_app.storage.table import Table


class Mailbox(Row, frozen=True):
    """How many dead letters there are, their bytes, and how many users' have been erased."""

    letters: int = 0
    size: int = 0
    erasures: int = 0


LETTERS: Table[str, Refused] = Table("letters", Refused)
MAILBOX: Table[int, Mailbox] = Table("mailbox", Mailbox)
