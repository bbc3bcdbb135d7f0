"""The tables in which each partition notes how far it has read the log."""

from stream_app.storage.log import Mark
from stream_app.storage.table import Table

MARKS: Table[int, Mark] = Table("marks", Mark)  # by partition, the last message learned
CLOCKS: Table[int, tuple[int, int]] = Table(
    "clocks", tuple[int, int]
)  # the last timestamp, and the next time within it
