"""The tables in which each partition notes how far it has read the log."""

from stream_app.storage.log import MessageChecksum
from stream_app.storage.table import Table

LAST_MESSAGES: Table[int, MessageChecksum] = Table("marks", MessageChecksum)  # by partition, the last message learned
CLOCKS: Table[int, tuple[int, int]] = Table(
    "clocks", tuple[int, int]
)  # the last timestamp, and the next time within it
