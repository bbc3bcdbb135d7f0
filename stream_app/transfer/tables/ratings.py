"""Tables of ratings and of interactions."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

from stream_app.core.interactions import INTERACTIONS, Interaction
from stream_app.transfer.tables.cells import shown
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


TYPE = Heading(
    "type",
    aliases=("event", "event type", "event name", "interaction", "interaction type", "action", "action type"),
    instead_of=RATING.name,
)


class InteractionRow(NamedTuple):
    """One interaction in a table. `time` is in microseconds since 1970."""

    line: int
    user: str
    image: str
    type: Interaction
    time: int | None


FeedbackRow = RatingRow | InteractionRow


def read_feedback(
    path: Path,
    columns: Mapping[str, str] = UNNAMED,
    *,
    user: str | None = None,
    user_column: Heading = USER,
    rating: Heading = RATING,
    **options: Unpack[Options],
) -> Iterator[FeedbackRow | BadRow]:
    """The file's ratings or its interactions, which are `user`'s if it has no user column."""
    wanted = [user_column._replace(optional=user is not None, default=user), IMAGE, rating, TYPE, TIME]
    for row in read_table(path, wanted, columns, **options):
        if isinstance(row, BadRow):
            yield row
            continue
        who, image, rating, type_, time = row.values
        if type_ is None:
            yield RatingRow(row.line, who, image, rating, time)
        elif (interaction := type_.strip().casefold()) in INTERACTIONS:
            yield InteractionRow(row.line, who, image, interaction, time)
        else:
            yield BadRow(row.line, f"type {shown(type_)} is unknown; use one of {', '.join(INTERACTIONS)}")
