"""The queues of tombstones, one in the library partition and one in each rating partition."""

from typing import Literal

from stream_app.core.records import CompactRecord
from stream_app.storage.table import Table


class Tombstone(CompactRecord, frozen=True):
    """A tombstone's place in the queue by which the oldest are dropped.

    `row` is a user's key with an image's key ("rating") or with the `group_of` its id ("pending"), a user's hash
    ("user"), or the id of an image that has not arrived ("image").
    """

    kind: Literal["rating", "pending", "user", "image"]
    row: tuple[int, int] | str
    time: int


TOMBSTONES: Table[tuple[int, int], Tombstone] = Table("tombstones", Tombstone)  # by partition and serial number
TOMBSTONE_SPANS: Table[int, tuple[int, int]] = Table("tombstone_spans", tuple[int, int])  # its first and next number
