"""A table of ratings with its images, and the files of its split."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, Unpack

import numpy as np

from stream_app.core.arrays import Keys
from stream_app.core.errors import InvalidInputError
from stream_app.core.scale import Scale
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.output import save_table
from stream_app.evaluation.taste.split import Ratings, Split
from stream_app.transfer.tables.ratings import USER, RatingRow, read_ratings
from stream_app.transfer.tables.reading import UNNAMED, BadRow, Options, checked, read_table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """Ratings with their images.

    `users` maps names to numbers. If the ratings are `timed`, they are in the order of their times. `empty` counts
    the ratings that the table left empty.
    """

    source: str
    users: dict[str, int]
    images: Collection
    ratings: Ratings
    scale: Scale
    timed: bool
    empty: int = 0

    def __str__(self) -> str:
        text = f"{self.source}: {len(self.ratings):,} ratings by {len(self.users):,} users, on the scale {self.scale}"
        return f"{text}. Empty ratings passed over: {self.empty:,}" if self.empty else text

    @classmethod
    def read(
        cls,
        path: Path,
        images: Collection,
        scale: Scale | None = None,
        columns: Mapping[str, str] = UNNAMED,
        **options: Unpack[Options],
    ) -> Self:
        """A later rating replaces an earlier one. Without a `scale`, the lowest and highest ratings make it."""
        empty: list[BadRow] = []
        rows = list(images.located(_within(scale, read_ratings(path, columns, **options)), path, empty.append))
        if empty:
            logger.info("Empty ratings passed over: %s", f"{len(empty):,}")
        return replace(cls.of(str(path), rows, images, scale), empty=len(empty))

    @classmethod
    def of(cls, source: str, rows: list[tuple[RatingRow, int]], images: Collection, scale: Scale | None) -> Self:
        timed = all(row.time is not None for row, _ in rows)
        if timed:
            rows.sort(key=lambda pair: pair[0].time or 0)
        users = {name: number for number, name in enumerate(sorted({row.user for row, _ in rows}))}
        ratings = _latest(rows, users)
        if len(np.unique(ratings.values)) < 2:
            cause = f"every rating is {ratings.values[0]:g}" if rows else "it holds no ratings"
            raise InvalidInputError(f"{source}: {cause}, so there is nothing to predict; give high and low ratings")
        scale = scale or Scale(float(ratings.values.min()), float(ratings.values.max()))
        return cls(Path(source).name, users, images, ratings, scale, timed)

    def read_users(self, path: Path) -> Keys:
        rows = (
            row if isinstance(row, BadRow) else self._stranger(row.line, *row.values) or row
            for row in read_table(path, [USER])
        )
        return np.array([self.users[row.values[0]] for row in checked(rows, path)], np.int64)

    def read_part(self, path: Path, scale: Scale | None = None) -> Ratings:
        """Another table about these users and images."""
        rows = (
            row if isinstance(row, BadRow) else self._stranger(row.line, row.user) or row
            for row in _within(scale, read_ratings(path))
        )
        return _latest(self.images.located(rows, path), self.users)

    def save_part(self, path: Path, ratings: Ratings) -> None:
        names = list(self.users)
        ids = self.images.ids
        save_table(path, ("user", "image", "rating"), ((names[user], ids[image], r) for user, image, r in ratings))

    def read_split(self, folder: Path) -> Split:
        split = Split(*(self.read_part(folder / f"{part}.csv", self.scale) for part in Split._fields))
        pairs = [(user, image) for part in split for user, image, _ in part]
        if len(set(pairs)) < len(pairs):
            raise InvalidInputError(f"{folder}: a rating is in two parts of the split; keep each in one")
        if np.isin(split.query.users, split.train.users).any():
            raise InvalidInputError(f"{folder}: a user of query.csv is also in train.csv; hold the user out wholly")
        return split

    def save_split(self, folder: Path, split: Split) -> None:
        for part, ratings in split._asdict().items():
            self.save_part(folder / f"{part}.csv", ratings)

    def _stranger(self, line: int, user: str) -> BadRow | None:
        return None if user in self.users else BadRow(line, f"user {user!r} is not in {self.source}; remove the row")


def _within(scale: Scale | None, rows: Iterable[RatingRow | BadRow]) -> Iterator[RatingRow | BadRow]:
    for row in rows:
        if scale and isinstance(row, RatingRow) and row.rating not in scale:
            yield BadRow(row.line, f"rating {row.rating:g} is outside the scale {scale}; pass a wider --scale")
        else:
            yield row


def _latest(rows: Iterable[tuple[RatingRow, int]], users: Mapping[str, int]) -> Ratings:
    newest_first: dict[tuple[int, int], float] = {}
    for row, image in reversed(list(rows)):
        newest_first.setdefault((users[row.user], image), row.rating)
    pairs = np.array(list(newest_first), np.int64).reshape(-1, 2)
    return Ratings(pairs[:, 0], pairs[:, 1], np.array(list(newest_first.values())))[::-1]
