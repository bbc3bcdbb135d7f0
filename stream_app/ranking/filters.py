"""A limit on results, and the images that pass it."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from stream_app.catalog.columns import Column
from stream_app.catalog.field_index import check_kinds, in_column, texts_of
from stream_app.catalog.replica import Replica
from stream_app.core import conditions
from stream_app.core.arrays import Mask
from stream_app.core.conditions import AllOf, AnyOf, Condition, Equals, Exists, FieldTest, Not, Where
from stream_app.core.errors import InvalidInputError
from stream_app.core.records import Record
from stream_app.core.spelling import composed
from stream_app.users.people import profile_of

BUILT_IN = {"added", "camera", "flaws", "folder", "rating", "tags", "taken"}
# The least likeness of two names for one to be taken for the other misspelt. Two swapped letters in five give this.
MISSPELT = 0.8


class Boost(Record, frozen=True):
    """A lift for the images that meet a condition, by as much as `weight` more stars out of five would give them."""

    where: Where
    weight: float


class Asker(Record, frozen=True):
    """A caller with a user's token, who may name only the `readable` fields, and see only images that meet `where`.

    `user_hash` is their keyed hash, and `person` their number in the label codes.
    """

    user_hash: str
    person: int
    readable: frozenset[str]
    where: Where | None = None


class Filter(Record, frozen=True, dict=True, gc=True):
    """A limit on results. An image must have every one of the `tags`, lie below the `folder`, and meet `where`.

    The field `rating` is that of the user whose keyed hash is `user_hash`. A page has at most so many images for
    each value of a field in `caps`, and the `boosts` move images up or down it. It has an `asker` if a token
    asks, and then `core.privacy` applies.
    """

    tags: list[str] = []
    folder: str | None = None
    exclude: list[str] = []
    where: Where | None = None
    user_hash: str = ""
    caps: dict[str, int] = {}
    boosts: list[Boost] = []
    asker: Asker | None = None

    @property
    def readable(self) -> frozenset[str] | None:
        """The only fields that an error may suggest, if there is such a limit."""
        return self.asker.readable if self.asker else None

    @cached_property
    def condition(self) -> Condition | None:
        """All that it asks of an image's fields, if anything."""
        wheres = [*({"tags": tag} for tag in self.tags), self.folder and {"folder": self.folder}, self.where]
        parts = tuple(conditions.parse(where) for where in wheres if where)
        return AllOf(parts) if parts else None

    @cached_property
    def tested(self) -> set[str]:
        """The fields that it tests."""
        return {test.field for test in conditions.field_tests(self.condition)} if self.condition else set()


def passing(replica: Replica, wanted: Filter) -> Mask | None:
    """Which images meet a filter's condition and its asker's, by key, or `None` if it has neither.

    They need not be live.
    """
    bound = wanted.asker and wanted.asker.where and conditions.parse(wanted.asker.where)
    if not (parts := tuple(each for each in (wanted.condition, bound) if each)):
        return None
    ratings = _ratings(replica, wanted.user_hash) if "rating" in wanted.tested else Column()
    with replica.lock.read_lock():
        if wanted.condition:
            _check_spelling(wanted.condition, replica.catalog.fields.names() | BUILT_IN, wanted.readable)
        return _Evaluation(replica, ratings).of(AllOf(parts))


def _check_spelling(condition: Condition, known: set[str], readable: frozenset[str] | None) -> None:
    """Refuses a test of a misspelt field, which no image would pass, or every image if it is negated."""
    tests = list(conditions.field_tests(condition))
    for name in sorted({test.field for test in tests} - {test.field for test in tests if isinstance(test, Exists)}):
        if meant := _meant_by(name, known, readable):
            raise InvalidInputError(
                f"where.{name}: no image has this field; write {meant!r}, "
                "or test it with $exists too if the name is right"
            )


def check_names(replica: Replica, place: str, names: Collection[str], readable: frozenset[str] | None) -> None:
    """Refuses a misspelt field to cap, count, sort by or include, which would do nothing."""
    for name in map(composed, names):
        with replica.lock.read_lock():
            meant = _meant_by(name, replica.catalog.fields.names() | BUILT_IN, readable)
        if meant:
            raise InvalidInputError(f"{place}.{name}: no image has this field; write {meant!r}")


def _meant_by(name: str, known: set[str], readable: frozenset[str] | None) -> str | None:
    """The known field of which a name is a misspelling, if any.

    Being unknown is not enough. A flag like `sold` is on no image until the first sale, and feeds must work before it.
    """
    if name in known:
        return None
    known = known if readable is None else known & readable
    # Names that differ only in a number, such as sale_2026 and sale_2027, are a series.
    others = {each.casefold(): each for each in sorted(known) if _without_digits(each) != _without_digits(name)}
    close = get_close_matches(name.casefold(), others, n=1, cutoff=MISSPELT)
    return others[close[0]] if close else None


def _without_digits(name: str) -> str:
    return re.sub(r"\d+", "", name)


class _Evaluation:
    """The masks of one query's conditions."""

    def __init__(self, replica: Replica, ratings: Column) -> None:
        self._catalog = replica.catalog
        self._ratings = ratings
        self._size = len(replica.catalog)

    def of(self, condition: Condition) -> Mask:
        match condition:
            case AllOf(parts) | AnyOf(parts):
                join = np.logical_and if isinstance(condition, AllOf) else np.logical_or
                mask = self.of(parts[0])
                for part in parts[1:]:
                    join(mask, self.of(part), out=mask)
                return mask
            case Not(part):
                return ~self.of(part)
            case _ if condition.field == "rating":
                check_kinds(condition, {"number"})
                return in_column(self._ratings, "number", condition, self._size)
            case _ if condition.field == "flaws":
                return self._flawed(condition)
        return self._catalog.fields.passing(condition, self._size)

    def _flawed(self, test: FieldTest) -> Mask:
        check_kinds(test, {"text"})
        groups = self._catalog.groups
        names = texts_of(test) if isinstance(test, Equals) else groups.names
        if unknown := set(names).difference(groups.names):
            known = ", ".join(groups.names)
            raise InvalidInputError(f"where.flaws: {min(unknown)[:60]!r} is not a flaw; use {known}")
        mask = np.zeros(self._size, bool)
        mask[groups.keys] = self._marked[:, np.flatnonzero(np.isin(groups.names, names))].any(1)
        return mask

    @cached_property
    def _marked(self) -> Mask:
        """Which flaws each measured photo has, as (photos, flaws)."""
        groups = self._catalog.groups
        return groups.marked(groups.keys)


def _ratings(replica: Replica, user_hash: str) -> Column:
    if not user_hash:
        raise InvalidInputError("where.rating: it is a user's own rating; give `user`")
    user, profile = profile_of(replica, user_hash)
    activity = replica.activities.of(user, profile.edited)
    order = np.argsort(activity.images)
    return Column(activity.images[order], activity.ratings[order])
