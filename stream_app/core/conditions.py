"""A `where` as a tree of conditions. Whatever cannot be understood is an error, so that no filter fails open."""

import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from stream_app.core.errors import InvalidInputError
from stream_app.core.fields import LARGEST_INTEGER, Kind, Scalar, period
from stream_app.core.records import Record
from stream_app.core.spelling import composed

DEEPEST = 8
MOST_TESTS = 100
MOST_VALUES = 10_000

Where = dict[str, Any]

_RANGES = ("$lt", "$lte", "$gt", "$gte")
_OPERATORS = ", ".join(["$eq", "$ne", *_RANGES, "$in", "$nin", "$all", "$exists", "$not"])
_LONGEST_QUOTE = 60


class Equals(Record, frozen=True):
    """The test that a field has one of the `values` or, if it is a list, holds one."""

    field: str
    values: tuple[Scalar, ...]


class Within(Record, frozen=True):
    """The test that a field has a number or a date from `low` up to, but without, `high`.

    A date's finite bounds are integers, since a float holds microseconds only from 1685 to 2255.
    """

    field: str
    kind: Kind
    low: float
    high: float


class Exists(Record, frozen=True):
    """The test that an image has a field."""

    field: str


class AllOf(Record, frozen=True):
    parts: "tuple[Condition, ...]"


class AnyOf(Record, frozen=True):
    parts: "tuple[Condition, ...]"


class Not(Record, frozen=True):
    part: "Condition"


FieldTest = Equals | Within | Exists
Condition = FieldTest | AllOf | AnyOf | Not


def parse(where: Where) -> Condition:
    """The condition that a `where` states, with its names and texts in NFC, as the field index holds them.

    >>> parse({"price": {"$lt": 20}, "sold": {"$ne": True}}).parts
    (Within(field='price', kind='number', low=-inf, high=20.0), Not(part=Equals(field='sold', values=(True,))))
    """
    return _Parser().clause(where, "where", depth=1)


def from_json(text: str) -> Where:
    """A `where` that was typed as text."""
    try:
        where = msgspec.json.decode(text, type=Where)
        check_repeats(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f'where: {error}; give a JSON object, such as {{"price": {{"$lt": 20}}}}') from error
    return where


def check_repeats(text: str) -> None:
    """Refuses valid JSON with a name twice in one object. The second would replace the first, and drop a condition."""
    json.loads(text, object_pairs_hook=_refuse_repeats, parse_float=str, parse_int=str)


def both(first: Where | None, second: Where | None) -> Where | None:
    """The `where` that asks for what each of these does."""
    if not (first and second):
        return first or second
    return {"$and": [first, second]} if first.keys() & second.keys() else first | second


def field_tests(condition: Condition) -> Iterator[FieldTest]:
    match condition:
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from field_tests(part)
        case Not(part):
            yield from field_tests(part)
        case _:
            yield condition


class _Parser:
    """The reader of one `where`, which counts its size as it goes. A `place` is a path into it, for errors."""

    def __init__(self) -> None:
        self._tests = 0
        self._values = 0

    def clause(self, given: object, place: str, depth: int) -> Condition:
        entries = _entries(given, place, depth, example='{"price": {"$lt": 20}}')
        return _all_of([self._entry(name, each, f"{place}.{name[:_LONGEST_QUOTE]}", depth) for name, each in entries])

    def _entry(self, name: str, given: object, place: str, depth: int) -> Condition:
        if name == "$not":
            return Not(self.clause(given, place, depth + 1))
        if name in ("$and", "$or", "$nor"):
            if not (isinstance(given, list) and given):
                raise _refused(place, given, "give a list of one condition or more")
            parts = tuple(self.clause(each, f"{place}[{row}]", depth + 1) for row, each in enumerate(given))
            if name == "$and":
                return AllOf(parts)
            return AnyOf(parts) if name == "$or" else Not(AnyOf(parts))
        if name.startswith("$") or not name:
            raise InvalidInputError(f"{place}: there is no such operator here; name a field, $and, $or, $nor or $not")
        if isinstance(given, dict):
            return self._operators(composed(name), given, place, depth)
        return self._equals(composed(name), [given], place)

    def _operators(self, field: str, given: object, place: str, depth: int) -> Condition:
        entries = _entries(given, place, depth, example='{"$lt": 20}')
        return _all_of(
            [self._operator(field, name, each, f"{place}.{name[:_LONGEST_QUOTE]}", depth) for name, each in entries]
        )

    def _operator(self, field: str, name: str, given: object, place: str, depth: int) -> Condition:
        match name, given:
            case "$eq", _:
                return self._equals(field, [given], place)
            case "$ne", _:
                return Not(self._equals(field, [given], place))
            case "$in", list(values):
                return self._equals(field, values, place)
            case "$nin", list(values):
                return Not(self._equals(field, values, place))
            case "$all", list(values) if values:
                return AllOf(tuple(self._equals(field, [each], place) for each in values))
            case (("$in" | "$nin" | "$all"), _):
                raise _refused(place, given, "give a list of values")
            case "$exists", bool():
                self._count(0)
                return Exists(field) if given else Not(Exists(field))
            case "$exists", _:
                raise _refused(place, given, "give true or false")
            case "$not", _:
                return Not(self._operators(field, given, place, depth + 1))
            case _ if name in _RANGES:
                self._count(1)
                return _within(field, name, given, place)
        raise InvalidInputError(f"{place}: there is no such operator; use {_OPERATORS}")

    def _equals(self, field: str, given: list[object], place: str) -> Condition:
        self._count(len(given))
        values = tuple(_scalar(each, place) for each in given if each is not None)
        if len(values) == len(given):
            return Equals(field, values)
        return AnyOf((Equals(field, values), Not(Exists(field))))

    def _count(self, values: int) -> None:
        self._tests += 1
        self._values += values
        if self._tests > MOST_TESTS:
            raise InvalidInputError(f"where: it has over {MOST_TESTS} tests; join those of one field with $in")
        if self._values > MOST_VALUES:
            raise InvalidInputError(f"where: it has over {MOST_VALUES:,} values; give such images a tag instead")


def _entries(given: object, place: str, depth: int, example: str) -> list[tuple[str, object]]:
    if depth > DEEPEST:
        raise InvalidInputError(f"{place}: it is nested over {DEEPEST} deep; flatten it")
    if not (isinstance(given, dict) and given):
        raise _refused(place, given, f"give a condition, such as {example}")
    return list(given.items())


def _all_of(parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))


def _scalar(given: object, place: str) -> Scalar:
    if not isinstance(given, str | int | float):
        raise _refused(place, given, "give a text, a number, a boolean or null, or use $in or $all for several")
    if isinstance(given, int) and abs(given) > LARGEST_INTEGER:
        raise InvalidInputError(f"{place}: an integer over 2^53 cannot be compared exactly; keep it as a text")
    return composed(given) if isinstance(given, str) else given


def _within(field: str, operator: str, given: object, place: str) -> Within:
    kind: Kind
    start: float
    end: float
    if isinstance(given, str) and (named := period(given)):
        kind = "date"
        start, end = named
    elif isinstance(given, int | float) and not isinstance(given, bool):
        kind = "number"
        start = float(_scalar(given, place))
        end = math.nextafter(start, math.inf)
    else:
        raise _refused(place, given, 'give a number, or a date such as "2024-06" or "2024-06-30T12:00:00Z"')
    bounds = {"$lt": (-math.inf, start), "$lte": (-math.inf, end), "$gt": (end, math.inf), "$gte": (start, math.inf)}
    return Within(field, kind, *bounds[operator])


def _refused(place: str, given: object, remedy: str) -> InvalidInputError:
    if given and isinstance(given, list | dict):
        quoted = "a list" if isinstance(given, list) else "an object"
    else:
        quoted = json.dumps(given, ensure_ascii=False)[:_LONGEST_QUOTE]
    return InvalidInputError(f"{place}: it cannot be {quoted}; {remedy}")


def _refuse_repeats(pairs: list[tuple[str, object]]) -> None:
    seen = set()
    for name, _ in pairs:
        if name in seen:
            raise InvalidInputError(f"where: {name[:_LONGEST_QUOTE]!r} is given twice; join the two with $and")
        seen.add(name)
