"""The images' fields as a worker holds them, and which images pass a test of one."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.catalog.columns import Column, Postings
from stream_app.catalog.tables import Image, Labels
from stream_app.core import clock
from stream_app.core.arrays import Floats, Keys, Mask, grown
from stream_app.core.conditions import Equals, Exists, FieldTest, Within
from stream_app.core.errors import InvalidInputError
from stream_app.core.fields import Kind, Scalar, Value, kind_of, moment, period
from stream_app.core.records import Record
from stream_app.core.spelling import composed

Stored = Kind | Literal["list"]
Group = tuple[Stored, float]
"""A value as a cap counts it: its kind and its number. All the dates of one day are one value."""
Counts = tuple[dict[str, int], list[tuple[Stored, int, int]]]
"""How many images have each text of a field's lists; and its other values, each as its kind, an image and a count."""

DEEPEST_FOLDER = 20  # Folders below so many levels are not listed.
_DAY = 24 * 3600 * clock.SECOND
_EPOCH_BITS = 2**62  # those of the float 2.0
_FARTHEST_DATE = 2**61  # microseconds from 1970, which is 73,000 years


class Field:
    """One field of all images: a column for each kind of value that it has, and the postings of its lists.

    Texts and lists are in their columns as digests, so that they take eight bytes however long they are.
    Dates are there as `_date_codes`.
    """

    class Contents(Record, frozen=True):
        """A field as a snapshot holds it."""

        columns: dict[Stored, Column.Contents]
        postings: dict[str, bytes]

    def __init__(self, contents: Contents | None = None) -> None:
        contents = contents or self.Contents({}, {})
        self._columns = {kind: Column(each.keys, each.values) for kind, each in contents.columns.items()}
        self._postings = Postings.restore(contents.postings)

    def put(self, keys: Keys, values: "Values") -> None:
        """Replaces the values of these images. One that `values` lacks has none."""
        for kind in {*self._columns, *values.rows}:
            numbers = np.full(len(keys), np.nan)
            given = values.numbers.get(kind, [])
            numbers[values.rows.get(kind, [])] = _date_codes(given) if kind == "date" else given
            column = self._columns.setdefault(kind, Column())
            if kind == "list":
                before = column.get(keys)
                changed = before != numbers
                if len(outdated := keys[changed & np.isfinite(before)]):
                    self._postings.remove(outdated)
                for row, texts in zip(values.rows.get(kind, []), values.lists, strict=True):
                    if changed[row]:
                        self._postings.add(keys.item(row), map(composed, texts))
            column.put(keys, numbers)
            if not column.count:
                del self._columns[kind]

    def kinds(self) -> set[Kind]:
        """The kinds of value that some image has."""
        return {"text" if kind == "list" else kind for kind in self._columns}

    def usual_kind(self) -> Stored:
        return max(self._columns, key=lambda kind: self._columns[kind].count)

    def dates(self, keys: Keys) -> Floats:
        codes = self._columns.get("date", Column()).get(keys)
        return np.where(np.isnan(codes), np.nan, _microseconds(codes))

    def since(self, microseconds: int, size: int) -> Mask:
        return self._columns.get("date", Column()).within(_date_codes([(microseconds, np.inf)]), size)

    def passing(self, test: FieldTest, size: int) -> Mask:
        check_kinds(test, self.kinds())
        return any_of([self._passing(kind, column, test, size) for kind, column in self._columns.items()], size)

    def groups(self, keys: Keys, texts: dict[Group, str]) -> list[list[Group]]:
        """Each image's values. The texts of lists are noted in `texts`, which `in_groups` needs."""
        groups: list[list[Group]] = [[] for _ in keys]
        for kind in self._columns.keys() - {"list"}:
            numbers = self._columns[kind].get(keys)
            values = (_microseconds(numbers) // _DAY if kind == "date" else numbers).tolist()
            for row in np.flatnonzero(np.isfinite(numbers)):
                groups[row].append((kind, values[row]))
        listed = self._postings.texts_of(keys)
        for own, key in zip(groups, keys.tolist(), strict=True):
            for text in listed.get(key, []):
                own.append(("text", _text_digest(text)))
                texts[own[-1]] = text
        return groups

    def counts(self, keys: Keys, most: int) -> Counts:
        single = []
        for kind in self._columns.keys() - {"list"}:
            numbers = self._columns[kind].get(keys)
            held = np.isfinite(numbers)
            values = _microseconds(numbers[held]) // _DAY if kind == "date" else numbers[held]
            _, firsts, counts = np.unique(values, return_index=True, return_counts=True)
            examples = keys[held][firsts]
            single += [(kind, examples.item(row), counts.item(row)) for row in np.argsort(-counts, stable=True)[:most]]
        return self._postings.counts(keys), single

    def sortable(self, keys: Keys) -> Floats | None:
        """The images' numbers or else their dates, with NaN for none, unless the field has only other kinds."""
        if "number" in self._columns:
            return self._columns["number"].get(keys)
        return self.dates(keys) if "date" in self._columns or not self._columns else None

    def in_groups(self, groups: Sequence[Group], texts: Mapping[Group, str], size: int) -> Mask:
        masks = [self._postings.holding([texts[group] for group in groups if group in texts], size)]
        for kind, column in self._columns.items():
            numbers = [number for its_kind, number in groups if its_kind == kind]
            if numbers and kind == "date":
                masks.append(column.within(_date_codes([(day * _DAY, (day + 1) * _DAY) for day in numbers]), size))
            elif numbers:
                masks.append(column.among(numbers, size))
        return any_of(masks, size)

    def contents(self) -> Contents:
        return self.Contents({kind: each.contents() for kind, each in self._columns.items()}, self._postings.contents())

    def _passing(self, kind: Stored, column: Column, test: FieldTest, size: int) -> Mask:
        if kind == "list" and isinstance(test, Equals):
            return self._postings.holding(texts_of(test), size)
        return in_column(column, kind, test, size)


class Values:
    """One field's values in a batch of images: for each kind, the rows of the batch and their numbers."""

    def __init__(self) -> None:
        self.rows: dict[Stored, list[int]] = defaultdict(list)
        self.numbers: dict[Stored, list[float]] = defaultdict(list)
        self.lists: list[Sequence[str]] = []

    def add(self, row: int, value: Value | tuple[str, ...]) -> None:
        if isinstance(value, list | tuple):
            if value:
                self.add_number(row, "list", _digest(msgspec.msgpack.encode(value)))
                self.lists.append(value)
        elif isinstance(value, str) and (date := moment(value)) is not None:
            self.add_number(row, "date", date)
        else:
            self.add_number(row, kind_of(value), _number(composed(value) if isinstance(value, str) else value))

    def add_number(self, row: int, kind: Stored, number: float) -> None:
        self.rows[kind].append(row)
        self.numbers[kind].append(number)


class FieldIndex:
    """The fields that an image's row holds: the caller's own, `tags`, `taken`, `camera`, `added` and `folder`.

    Names and texts are held in NFC, whatever their stored form, and `conditions.parse` gives a query's in that form.
    """

    class Contents(Record, frozen=True):
        """A field index as a snapshot holds it."""

        fields: dict[str, Field.Contents]
        folders: list[str]
        folder_of: NDArray[np.int32]
        name_sets: list[tuple[str, ...]]
        names_of: NDArray[np.int32]

    def __init__(self) -> None:
        self._fields: dict[str, Field] = {}
        self._folders: dict[str, int] = {}
        self._folder_of = np.zeros(0, np.int32)
        # The names of each image's fields, so that a write visits only those. Most images have the same.
        self._name_sets: list[tuple[str, ...]] = [()]
        self._name_set_numbers: dict[tuple[str, ...], int] = {(): 0}
        self._names_of = np.zeros(0, np.int32)

    def put(self, keys: Keys, images: Sequence[Image]) -> None:
        """Adds or replaces images, whose keys are in order. One that is not live has no fields but its folder."""
        folders = self._folders
        self._folder_of = grown(self._folder_of, int(keys.max(initial=0)) + 1)
        self._folder_of[keys] = [folders.setdefault(_folder(each.id), len(folders)) for each in images]
        values: dict[str, Values] = defaultdict(Values)
        self._names_of = grown(self._names_of, len(self._folder_of))
        before = {name for number in set(self._names_of[keys].tolist()) for name in self._name_sets[number]}
        self._names_of[keys] = [
            self._number_of(_gather(values, row, image) if image.live else ()) for row, image in enumerate(images)
        ]
        for name in {*before, *values}:
            field = self._field(name)
            field.put(keys, values[name])
            self._fields[name] = field
            if not field.kinds():
                del self._fields[name]

    def passing(self, test: FieldTest, size: int) -> Mask:
        """Which of the first `size` images pass. The mask is the caller's to change."""
        if test.field == "folder":
            return self._in_folders(test, size)
        if test.field == "tags":
            check_kinds(test, {"text"})
        return self._field(test.field).passing(test, size)

    def names(self) -> set[str]:
        """The fields that some image has."""
        return set(self._fields)

    def types(self) -> dict[str, Stored]:
        """Each field with the kind of value that most images have there."""
        return {name: field.usual_kind() for name, field in self._fields.items()}

    def dates(self, name: str, keys: Keys) -> Floats:
        """The microseconds since 1970 that these images have in a field, or NaN."""
        return self._field(name).dates(keys)

    def since(self, name: str, microseconds: int, size: int) -> Mask:
        """Which of the first `size` images have a date in a field that is no earlier than this."""
        return self._field(name).since(microseconds, size)

    def counts(self, name: str, keys: Keys, most: int) -> Counts:
        """How many of these images have each value of a field, for the `most` common of each kind at least."""
        return self._field(name).counts(keys, most)

    def sortable(self, name: str, keys: Keys) -> Floats:
        values = None if name == "folder" else self._field(name).sortable(keys)
        if values is None:
            raise InvalidInputError(f"sort: {name!r} holds no numbers or dates; sort by a field that does")
        return values

    def folder_sizes(self, keys: Keys) -> Counter[str]:
        """How many of these images lie below each folder."""
        sizes = Counter[str]()
        for folder, size in zip(self._folders, np.bincount(self._folder_of[keys]).tolist(), strict=False):
            for slash in islice(re.finditer("(?<=[^/])/", folder), DEEPEST_FOLDER if size else 0):
                sizes[folder[: slash.start()]] += size
        return sizes

    def groups(self, field: str, keys: Keys, texts: dict[Group, str]) -> list[list[Group]]:
        """Each image's values of a field, as a cap counts them. Of its folders, only its own counts."""
        if field != "folder":
            return self._field(field).groups(keys, texts)
        top = self._folders.get("", -1)
        folders = [self._folder_of.item(key) if key >= 0 else top for key in keys.tolist()]
        return [[] if folder == top else [("number", folder)] for folder in folders]

    def in_groups(self, field: str, groups: Sequence[Group], texts: Mapping[Group, str], size: int) -> Mask:
        """Which of the first `size` images have any of these values."""
        if field == "folder":
            return np.isin(self._folder_of[:size], [int(folder) for _, folder in groups])
        return self._field(field).in_groups(groups, texts, size)

    def contents(self) -> Contents:
        fields = {name: field.contents() for name, field in self._fields.items()}
        names = self._name_sets.copy(), self._names_of.copy()
        return self.Contents(fields, list(self._folders), self._folder_of.copy(), *names)

    def restore(self, contents: Contents) -> None:
        self._fields = {name: Field(each) for name, each in contents.fields.items()}
        self._folders = {folder: number for number, folder in enumerate(contents.folders)}
        self._folder_of = contents.folder_of
        self._name_sets = contents.name_sets
        self._name_set_numbers = {names: number for number, names in enumerate(contents.name_sets)}
        self._names_of = contents.names_of

    def _number_of(self, names: tuple[str, ...]) -> int:
        number = self._name_set_numbers.setdefault(names, len(self._name_sets))
        self._name_sets[number : number + 1] = [names]
        return number

    def _field(self, name: str) -> Field:
        return self._fields.get(composed(name)) or Field()

    def _in_folders(self, test: FieldTest, size: int) -> Mask:
        """An image is in its own folder, and in every folder above that."""
        check_kinds(test, {"text"})
        found: Iterator[bool] = map(bool, self._folders)
        if isinstance(test, Equals):
            wanted = {text.rstrip("/") + "/" for text in texts_of(test)}
            lengths = {len(each) for each in wanted}
            found = (any(folder[:length] in wanted for length in lengths) for folder in self._folders)
        return np.fromiter(found, bool, len(self._folders)).take(self._folder_of[:size])


def in_column(column: Column, kind: Stored, test: FieldTest, size: int) -> Mask:
    """Which images pass by the value that they have in a column of this kind."""
    match test:
        case Exists():
            return column.present(size)
        case Within() if test.kind == kind:
            bounds = [(test.low, test.high)]
            return column.within(_date_codes(bounds) if kind == "date" else np.array(bounds), size)
        case Equals() if kind == "date":
            return column.within(_date_codes([each for each in map(period, texts_of(test)) if each]), size)
        case Equals():
            return column.among([_number(each) for each in test.values if kind_of(each) == kind], size)
    return np.zeros(size, bool)


def check_kinds(test: FieldTest, held: set[Kind]) -> None:
    """Refuses a test with a kind of value that the field has in no image, as its negation would pass them all."""
    if not held or isinstance(test, Exists):
        return
    if isinstance(test, Within):
        wrong = [] if test.kind in held else [test.kind]
    else:
        dates = [each for each in texts_of(test) if period(each)] if "date" in held else []
        others = set(test.values).difference(dates) if dates else test.values
        wrong = [kind for kind in map(kind_of, others) if kind not in held]
    if wrong:
        kinds = " or ".join(f"a {kind}" for kind in sorted(held))
        raise InvalidInputError(f"where.{test.field}: no image has a {wrong[0]} there; compare it with {kinds}")


def texts_of(test: Equals) -> list[str]:
    return [each for each in test.values if isinstance(each, str)]


def any_of(masks: Sequence[Mask], size: int) -> Mask:
    """The union of the masks, in the first of them."""
    union = masks[0] if masks else np.zeros(size, bool)
    for mask in masks[1:]:
        union |= mask
    return union


def _gather(values: dict[str, Values], row: int, image: Image) -> tuple[str, ...]:
    """Adds an image's fields to a batch's, and names all that it may have. Its own stand in place of built-in ones."""
    own = own_fields(image.labels)
    for name, value in own.items():
        values[name].add(row, value)
    if image.labels.tags:
        values["tags"].add(row, image.labels.tags)
    if "added" not in own:
        values["added"].add_number(row, "date", image.added)
    if image.shot and image.shot.taken is not None and "taken" not in own:
        values["taken"].add_number(row, "date", round(image.shot.taken * clock.SECOND))
    if image.shot and image.shot.camera and "camera" not in own:
        values["camera"].add(row, image.shot.camera)
    return *own, "tags", "added", "taken", "camera"


def own_fields(labels: Labels) -> dict[str, Value]:
    """The caller's fields, by their names in NFC. Where a name was written in two forms, the later write stands."""
    if all(map(str.isascii, labels.field_edits)):
        return labels.fields
    in_order = sorted(labels.field_edits.items(), key=lambda each: each[1].time)
    latest = {composed(name): edit.value for name, edit in in_order}
    return {name: value for name, value in latest.items() if value is not None}


def _date_codes(microseconds: Sequence[float] | Sequence[tuple[float, float]]) -> Floats:
    """Floats that compare exactly as these integers do. A conversion would round a date before 1685 or after 2255.

    Positive floats are in the order of their bit patterns, so each integer is taken as one.

    >>> bool((np.diff(_date_codes([-np.inf, -1, 0, 2**58, 2**58 + 1, np.inf])) > 0).all())
    True
    """
    bounded = np.array(microseconds, object).clip(-_FARTHEST_DATE, _FARTHEST_DATE).astype(np.int64)
    return (bounded + _EPOCH_BITS).view(np.float64)


def _microseconds(date_codes: Floats) -> NDArray[np.int64]:
    return date_codes.view(np.int64) - _EPOCH_BITS


def _folder(id_: str) -> str:
    return composed(id_[: id_.rfind("/") + 1])


def _number(value: Scalar) -> float:
    return _text_digest(value) if isinstance(value, str) else float(value)


@lru_cache(4096)
def _text_digest(text: str) -> float:
    return _digest(text.encode())


def _digest(content: bytes) -> float:
    """The 53 bits of a hash that a float holds. Among a million texts, one query in nine billion meets a collision."""
    return float(int.from_bytes(hashlib.blake2b(content, digest_size=7).digest()) >> 3)
