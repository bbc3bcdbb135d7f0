"""The table of what the E step has learned about each user.

Nearly every rating of a commit is by another user, so a row is fixed-width bytes that a commit handles as columns.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_app.models.taste.statistics import GRID, TOPICS
from stream_app.storage.table import Table

PROFILE = np.dtype(
    [
        ("version", "<u8"),
        ("edited", "<u8"),
        ("ratings", "<u4"),
        ("pending", "<u4"),
        ("unrated", "<u4"),
        ("offset", "<f8"),
        ("topic_counts", "<u4", TOPICS),  # in steps of the contributions' grid
    ]
)
"""The fields of `Profile` as they are stored."""

Rows = NDArray[np.void]


class Profile(NamedTuple):
    """What the E step has learned about one user.

    `version` is the commit that last changed it, and `edited` the last that changed their ratings. `unrated` counts
    the interactions that imply no rating.
    """

    version: int = 0
    edited: int = 0
    ratings: int = 0
    pending: int = 0
    unrated: int = 0
    offset: float = 0.0
    topic_counts: tuple[float, ...] = (0.0,) * TOPICS

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        fields: Any = np.frombuffer(packed, PROFILE).item()
        return cls._make([*fields[:-1], tuple((fields[-1] / GRID).tolist())])

    def packed(self) -> bytes:
        return np.array((*self[:-1], np.array(self.topic_counts) * GRID), PROFILE).tobytes()


class Edits(NamedTuple):
    """The `images` of all the rows of a user that have changed after the commit `since`."""

    since: int
    images: tuple[int, ...]


PACKED_PROFILES: Table[int, bytes] = Table("tastes", bytes)  # by user key
PROFILES = PACKED_PROFILES.read_as(Profile.unpacked)
EDITS: Table[int, Edits] = Table("edited_images", Edits)  # by the key of a user who has many ratings
