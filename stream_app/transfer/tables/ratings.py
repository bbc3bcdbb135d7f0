"""A table of ratings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

from stream_app.transfer.tables.reading import IMAGE, UNNAMED, BadRow, Heading, Options, read_table

USER = Heading("user", aliases=("user id", "user name", "uid", "rater", "rater id", "person", "participant"))
RATING = Heading("rating", "number", ("ratings", "stars", "star rating", "score"), skips_row=True)
TIME = Heading(
    "time",
    "time",
    ("timestamp", "ts", "unix time", "date", "date time", "rated at", "rated on", "created at", "event time"),
    optional=True,
    sparse=True,
)


class RatingRow(NamedTuple):
    """One rating in a table. `time` is in microseconds since 1970."""

    line: int
    user: str
    image: str
    rating: float
    time: int | None


def read_ratings(
    path: Path, columns: Mapping[str, str] = UNNAMED, *, user: str | None = None, **options: Unpack[Options]
) -> Iterator[RatingRow | BadRow]:
    """The file's ratings, which are `user`'s if it has no user column. The caller checks their scale."""
    wanted = [USER._replace(optional=user is not None, default=user), IMAGE, RATING, TIME]
    for row in read_table(path, wanted, columns, **options):
        yield row if isinstance(row, BadRow) else RatingRow(row.line, *row.values)
