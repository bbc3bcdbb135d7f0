"""A table of images with their tags and fields."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import msgspec

from stream_app.core.errors import InvalidInputError
from stream_app.core.fields import DERIVED, Value, kind_of, moment
from stream_app.core.spelling import composed
from stream_app.library.validation import LabelInput
from stream_app.transfer.tables.cells import SpoiltCell, is_missing, shown, to_text
from stream_app.transfer.tables.field_types import LONGEST_ITEM, LONGEST_LIST, FieldColumn, texts_in, written_list
from stream_app.transfer.tables.headers import Heading, OthersFinder, folded
from stream_app.transfer.tables.reading import IMAGE, UNNAMED, BadRow, Options, Row, is_typed, read_found

MOST_FIELDS = 100
LONGEST_NAME = 100
LEFT_OUT = "--leave-out names it"

_ABSENT = object()
ID = Heading("id", aliases=("ids", IMAGE.name, *IMAGE.aliases))
TAGS = Heading("tags", "cell", ("tag", "keywords"), optional=True, sparse=True, default=_ABSENT)
_HIDDEN = Heading("hidden", "cell", optional=True, sparse=True)
# What `embed` has read from its table, as JSON. Columns of its own could not tell an empty cell from an absent column.
EMBEDDED = Heading("eyeful.labels", "cell", optional=True, sparse=True)
LABEL_COLUMNS = (TAGS.name, _HIDDEN.name)

_SEPARATORS = "|;,"
_HIDDEN_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")


class Labelled(NamedTuple):
    """An image in a table, with what its row says of it, and what is wrong with each cell that is left out."""

    line: int
    image: str
    labels: LabelInput
    misfits: list[str]


class FieldTable:
    """A table whose columns are fields, but for the `tags`, `hidden`, the `unread`, and the `own`, the id first.

    It is read through once at the start. Then `types` describes each field, and `passed_over` has the reason for each
    column that is not carried. Its `ids` are those of all its rows.
    """

    def __init__(
        self,
        path: Path,
        own: Sequence[Heading] = (ID,),
        columns: Mapping[str, str] = UNNAMED,
        *,
        leave_out: Collection[str] = (),
        unread: Collection[str] = (),
        **options: Unpack[Options],
    ) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.passed_over: dict[str, str] = {}
        wanted = [*own, TAGS, _HIDDEN, EMBEDDED]
        self._finder = OthersFinder(wanted, columns, options.get("header"), unread=unread, unwanted=leave_out)
        self._options = options
        self._left_out = set(map(folded, leave_out))
        self._columns: dict[str, FieldColumn] = {}
        self._names: dict[str, str] = {}
        self._has_tags = False
        self._separators = Counter[str]()
        self._known: Mapping[str, str] = {}
        self.ids: dict[str, None] = {}
        for row in self._read():
            if isinstance(row, Row):
                self._see(row)
        self.settle({})

    def settle(self, known: Mapping[str, str]) -> None:
        """Chooses each column's type. A field that the library has keeps its `known` one."""
        self._known = known
        self._names.clear()
        marks = {column.mark for column in self._columns.values()} - {None}
        mark = marks.pop() if len(marks) == 1 and not self._options.get("decimal") else None
        for name, column in self._columns.items():
            try:
                column.settle(partial(self._scan, name), self._options.get("dates"), known.get(composed(name)), mark)
            except InvalidInputError as error:
                raise InvalidInputError(f"{self.path}: {name}: {error}") from None
            self._admit(name, column)

    def rows(self) -> Iterator[Labelled | BadRow]:
        """The images that it says anything of, each once."""
        known: dict[str, int] = {}
        for row in self._read():
            if isinstance(row, BadRow):
                yield row
                continue
            image = row.values[0]
            try:
                labels, misfits = self._labels(row)
            except ValueError as error:
                yield BadRow(row.line, str(error))
                continue
            digest = hash(msgspec.msgpack.encode(labels))
            if known.get(image, digest) != digest:
                yield BadRow(row.line, f"the id {image!r} has other values further up; give each image one row")
            elif image not in known and (labels != LabelInput() or misfits):
                known[image] = digest
                yield Labelled(row.line, image, labels, misfits)

    def _read(self) -> Iterator[Row | BadRow]:
        return read_found(self.path, self._finder, self._options)

    def _scan(self, name: str) -> Iterator[object]:
        return (dict(row.values[-1]).get(name) for row in self._read() if isinstance(row, Row))

    def _see(self, row: Row) -> None:
        image, *_, tags, hidden, embedded, others = row.values
        self.ids[image] = None
        if tags is not _ABSENT:
            self._has_tags = True
            self.types["tags"] = "list"
        if isinstance(tags, str) and written_list(tags) is None:
            self._separators.update([each for each in _SEPARATORS if each in tags][:1])
        if hidden is not None:
            self.types["hidden"] = "boolean"
        if embedded:
            self._see_embedded(embedded)
        named = [name for name, _ in others if name]
        if len(set(named)) < len(named):
            raise InvalidInputError(f"{self.path}: two columns are named {max(named, key=named.count)!r}; rename one")
        for name, cell in others:
            if name not in self._columns:
                self._columns[name] = FieldColumn(is_typed=is_typed(self.path), decimal=self._options.get("decimal"))
            self._columns[name].see(cell)

    def _see_embedded(self, embedded: str) -> None:
        try:
            labels = _decode(embedded)
        except (ValueError, TypeError) as error:
            raise InvalidInputError(f"{self.path}: {EMBEDDED.name} is damaged ({error}); run embed again") from None
        for name, value in {"tags": labels.tags, "hidden": labels.hidden, **(labels.fields or {})}.items():
            if value is not None and folded(name) in self._left_out:
                self.passed_over[name] = LEFT_OUT
            elif value is not None and name not in self.types:
                self.types[name] = _type_of(value)

    def _admit(self, name: str, column: FieldColumn) -> None:
        """Makes a column a field, or notes why it is none."""
        field = f"own_{name}" if name in DERIVED or name.startswith("$") else name
        if folded(name) in self._left_out:
            self.passed_over[name] = LEFT_OUT
        elif _ROW_NUMBERS.fullmatch(name):
            if column.type != "empty" or column.fault:
                self.passed_over[name] = "it has no name"
        elif folded(name) in ("path", "url"):
            self.passed_over[name] = "an address may be secret; rename the column to make it a field"
        elif column.fault:
            self.passed_over[name] = column.fault
        elif len(field) > LONGEST_NAME or (field != name and field in self._columns):
            self.passed_over[name] = "its name is too long, or that of a built-in field; rename it"
        elif len(self._names) == MOST_FIELDS:
            self.passed_over[name] = f"a table gives {MOST_FIELDS} fields at most"
        else:
            self._names[name] = field
            self.types[field] = f"{column.type}, as {column.doubt}" if column.doubt else column.type

    def _labels(self, row: Row) -> tuple[LabelInput, list[str]]:
        """A row's labels and its misfits.

        A misfit removes its field, as the value before may no longer hold, unless a spreadsheet has merely spoilt it.
        """
        *_, tags, hidden, embedded, others = row.values
        earlier = _decode(embedded) if embedded else LabelInput()
        fields = {name: value for name, value in (earlier.fields or {}).items() if folded(name) not in self._left_out}
        misfits = []
        for name, value in fields.items():
            known = self._known.get(composed(name))
            if value is not None and known in ("number", "boolean", "date") and _type_of(value) != known:
                fields[name] = None
                misfits.append(f"{name} {shown(value)} is not a {known}")
            elif known == "text" and isinstance(value, int | float):
                fields[name] = str(value).lower()
        cells = dict(others)
        for name, field in self._names.items():
            try:
                fields[field] = self._columns[name].read(cells.get(name))
            except (ValueError, OverflowError) as error:
                fields |= {} if isinstance(cells.get(name), SpoiltCell) else {field: None}
                misfits.append(f"{name} {error}")
        own_tags = None if "tags" in self._left_out else earlier.tags
        try:
            own_tags = self._tags(tags) if self._has_tags else own_tags
        except ValueError as error:
            misfits.append(str(error))
        earlier_hidden = None if "hidden" in self._left_out else earlier.hidden
        is_hidden = earlier_hidden if is_missing(hidden) else _hidden(hidden)
        return LabelInput(tags=own_tags, hidden=is_hidden, fields=fields or None), misfits

    def _tags(self, cell: object) -> list[str]:
        """The tags in a cell. Text is split at the column's usual separator, and at any rarer one."""
        if cell is _ABSENT or is_missing(cell):
            return []
        if isinstance(cell, SpoiltCell | float | int) and not isinstance(cell, bool):
            try:
                cell = to_text(cell)
            except ValueError as error:
                raise ValueError(f"tags {error}") from None
        listed = written_list(cell) if isinstance(cell, str) else cell
        if listed is None and isinstance(cell, str):
            usual = _SEPARATORS.index(max(_SEPARATORS, key=self._separators.__getitem__))
            listed = [each.strip() for each in re.split(rf"[{_SEPARATORS[: usual + 1]}\r\n]", cell)]
        tags = texts_in(listed)
        if tags is None:
            raise ValueError(
                f"tags {shown(cell)} are not up to {LONGEST_LIST} texts of {LONGEST_ITEM} characters; "
                "write them as sea|boat"
            )
        return list(dict.fromkeys(tags))


_decode = msgspec.json.Decoder(LabelInput).decode


def _hidden(cell: object) -> bool:
    word = str(cell).lower().removesuffix(".0")
    if word not in _HIDDEN_WORDS:
        raise ValueError(f"hidden {shown(cell)} is neither true nor false; write one of them, or leave it empty")
    return _HIDDEN_WORDS[word]


def _type_of(value: Value) -> str:
    if isinstance(value, list):
        return "list"
    return "date" if isinstance(value, str) and moment(value) is not None else kind_of(value)
