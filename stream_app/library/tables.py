"""The tables that belong to no subject: settings, the log's position, tombstones, dead letters and staged restores."""

import hashlib
from typing import Literal

from stream_app.core.events import DeadLetter
from stream_app.core.records import CompactRecord, Record
from stream_app.core.scale import Scale
from stream_app.storage.log import MessageChecksum
from stream_app.storage.table import Table

ONLY = 0  # the key of a table's only row


def group_of(partition: int, id_: str) -> int:
    """The group of the rows that wait, in this partition, for the image with this id."""
    return int.from_bytes(hashlib.blake2b(f"{partition}:{id_}".encode(), digest_size=8).digest()) >> 2


def group_of_hash(hashed: str) -> int:
    """The group of the rows that belong to a keyed hash."""
    return group_of(0, hashed)


class Settings(Record, frozen=True, kw_only=True):
    """What a library is made with. Its vectors are in the space named after its encoder, or after the `vectors`
    file that replaced them.

    If `split` is not 0, search takes so many of a vector's numbers and taste the rest, each half of one length.
    """

    format: int
    encoder: str
    scale: Scale
    partitions: int
    secret: bytes
    transport: str
    split: int = 0
    vectors: str = ""

    @property
    def space(self) -> str:
        return self.vectors or self.encoder


SETTINGS: Table[int, Settings] = Table("settings", Settings)
SWITCHING: Table[int, str] = Table("switching", str)  # the new space, until the images are marked for it


# By partition, the last message learned.
LAST_MESSAGES: Table[int, MessageChecksum] = Table("marks", MessageChecksum, owner="key")
# The last timestamp, and the next time within it.
CLOCKS: Table[int, tuple[int, int]] = Table("clocks", tuple[int, int], owner="key")


class Tombstone(CompactRecord, frozen=True):
    """A tombstone's place in the queue by which the oldest are dropped.

    `row` is a user's key with an image's key ("rating") or with the `group_of` its id ("pending"), a user's hash
    ("user"), or the id of an image that has not arrived ("image").
    """

    kind: Literal["rating", "pending", "user", "image"]
    row: tuple[int, int] | str
    time: int


# By partition and serial number.
TOMBSTONES: Table[tuple[int, int], Tombstone] = Table("tombstones", Tombstone, owner="key")
# Its first and next number.
TOMBSTONE_SPANS: Table[int, tuple[int, int]] = Table("tombstone_spans", tuple[int, int], owner="key")


class DeadLetterTotals(CompactRecord, frozen=True):
    """The number of dead letters, their bytes with their index, and how many erasures have gone through them."""

    letters: int = 0
    size: int = 0
    erasures: int = 0


DEAD_LETTERS: Table[str, DeadLetter] = Table("letters", DeadLetter)
DEAD_LETTER_TOTALS: Table[int, DeadLetterTotals] = Table("mailbox", DeadLetterTotals)
LETTERS_BY_TERM: Table[tuple[int, str], bool] = Table("letter_terms", bool)  # by a term's keyed hash, and letter
TERM_COUNTS: Table[int, int] = Table("term_counts", int)  # a term's keyed hash -> how many letters have it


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
