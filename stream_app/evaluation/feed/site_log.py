"""A site's log of likes, interactions or stars, with its images."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, Unpack

import numpy as np

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.interactions import INTERACTIONS
from stream_app.core.scale import Scale
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.feed.split import Events
from stream_app.transfer.tables.ratings import RATING, FeedbackRow, InteractionRow, RatingRow, read_feedback
from stream_app.transfer.tables.reading import UNNAMED, BadRow, Options

LIKES = Scale.parse("likes")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteLog:
    """A log with its images. One that is not `timed` is in random order, with a made-up second between its rows."""

    source: str
    images: Collection
    events: Events
    scale: Scale
    timed: bool

    def __str__(self) -> str:
        users, _ = self.shape
        text = f"{self.source}: {len(self.events):,} rows by {users:,} users, with {len(self.events.likes()):,} likes"
        if self.scale.likes:
            return f"{text}. A click, a save, a download or a purchase counts as one"
        return f"{text}, which are ratings of {self.scale.liked_from:g} or more on the scale {self.scale}"

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and of images."""
        return int(self.events.users.max()) + 1, len(self.images.ids)

    @classmethod
    def read(
        cls,
        path: Path,
        images: Collection,
        scale: Scale | None = None,
        columns: Mapping[str, str] = UNNAMED,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> Self:
        """Without a `scale`, ratings of 0 and 1 are likes, and the lowest and highest of any others make it."""
        empty: list[BadRow] = []
        rating = RATING._replace(optional=scale == LIKES, default=1.0, remedy="--scale likes if every row is a like")
        table = read_feedback(path, columns, rating=rating, **options)
        checked = (row if isinstance(row, BadRow) else _checked(row, scale) for row in table)
        rows: list[tuple[FeedbackRow, int]] = list(images.located(checked, path, empty.append))
        if empty:
            logger.info("Empty ratings passed over: %s", f"{len(empty):,}")
        if not rows:
            raise InvalidInputError(f"{path}: it holds no ratings or interactions; check that it is the right file")
        untimed = [row.line for row, _ in rows if row.time is None]
        if 0 < len(untimed) < len(rows):
            raise InvalidInputError(
                f"{path}: the time is empty in {len(untimed):,} of {len(rows):,} rows, first in line {untimed[0]}, "
                "so the log cannot be split by time; fill those in or remove them"
            )
        scale = scale or _scale_of(path, {row.rating for row, _ in rows if isinstance(row, RatingRow)})
        return cls(path.name, images, _events(rows, scale, np.random.default_rng(seed)), scale, not untimed)


def _checked(row: FeedbackRow, scale: Scale | None) -> FeedbackRow | BadRow:
    if scale and isinstance(row, RatingRow) and row.rating not in scale:
        return BadRow(row.line, f"rating {row.rating:g} is outside the scale {scale}; pass a wider --scale")
    if scale and isinstance(row, InteractionRow) and not scale.likes:
        raise InvalidInputError(f"--scale {scale} is for stars, and the log holds interactions; leave it out")
    if row.time is not None and not 0 <= row.time <= clock.stamp() + clock.SKEW:
        return BadRow(row.line, "its time is before 1970 or in the future; check --dates")
    return row


def _scale_of(path: Path, ratings: set[float]) -> Scale:
    if ratings <= {0, 1}:
        return LIKES
    if len(ratings) == 1:
        raise InvalidInputError(f"{path}: every rating is {min(ratings):g}, which may be high or low; pass --scale")
    return Scale(min(ratings), max(ratings))


def _events(rows: list[tuple[FeedbackRow, int]], scale: Scale, random: np.random.Generator) -> Events:
    def type_of(row: FeedbackRow) -> int:
        if isinstance(row, InteractionRow):
            return INTERACTIONS.index(row.type)
        return INTERACTIONS.index("like" if row.rating >= scale.liked_from else "shown")

    # A table is often sorted by user or by image, so its order says nothing about rows of equal or missing times.
    rows = [rows[at] for at in random.permutation(len(rows))]
    users = {name: number for number, name in enumerate(sorted({row.user for row, _ in rows}))}
    events = Events(
        users=np.array([users[row.user] for row, _ in rows], np.int64),
        images=np.array([image for _, image in rows], np.int64),
        types=np.array([type_of(row) for row, _ in rows], np.int64),
        stars=np.array([row.rating if isinstance(row, RatingRow) and not scale.likes else np.nan for row, _ in rows]),
        times=np.array([at * clock.SECOND if row.time is None else row.time for at, (row, _) in enumerate(rows)]),
    )
    return events[np.argsort(events.times, kind="stable")]
