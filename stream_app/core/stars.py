"""The stars and flags in one of a photo's files."""

from stream_app.core.records import CompactRecord

REJECTED = -1
UNRATED = 0
# The stars that a flag stands for, on a photo that has none.
PICKED = 4
FAVOURITE = 5


class FileStars(CompactRecord, frozen=True):
    """What one file says.

    `rating` is from -1 to 5, and `flag` is 0, `PICKED` or `FAVOURITE`. `written` is the rating that Eyeful last wrote
    into it: a copy of a person's own, unless it was `predicted`.
    """

    rating: int | None = None
    flag: int = 0
    written: int | None = None
    predicted: bool = False
    from_darktable: bool = False

    @property
    def is_as_written(self) -> bool:
        return self.written is not None and self.rating == self.written

    @property
    def is_prediction(self) -> bool:
        return self.is_as_written and self.predicted

    @property
    def may_be_default(self) -> bool:
        """Whether it may be the one star that darktable gives every photo as it imports it."""
        return self.from_darktable and self.rating == 1
