"""A stream of named columns, whatever the format of the file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TypedDict, TypeVar, Unpack

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import BadRow, ColumnScan, Row, UnratedRow, reading, to_text
from stream_app.transfer.tables.delimited import read_delimited
from stream_app.transfer.tables.headers import UNREAD, ColumnFinder, Heading
from stream_app.transfer.tables.jsonlines import read_json_lines
from stream_app.transfer.tables.numbers import DecimalMark, NumberParser
from stream_app.transfer.tables.times import Dates, TimeParser
from stream_app.transfer.tables.wide import WideFinder

__all__ = [
    "IMAGE",
    "PARQUET",
    "UNNAMED",
    "BadRow",
    "Heading",
    "Options",
    "Row",
    "checked",
    "is_typed",
    "read_found",
    "read_table",
]

IMAGE = Heading(
    "image",
    aliases=(
        *("image id", "image name", "image path", "img", "img id", "photo", "photo id", "picture"),
        *("item", "item id", "movie", "movie id", "file", "file name", "file path", "path"),
    ),
)
UNNAMED: Mapping[str, str] = MappingProxyType({})

_BAD_ROWS_LISTED = 10
PARQUET = {".parquet", ".pq"}
_WORKBOOK = {".xlsx", ".xlsm"}
_JSON_LINES = {".jsonl", ".ndjson", ".json"}
_UNSUPPORTED = {".xls", ".xlsb", ".ods", ".numbers", ".npz", ".zip", ".gz", ".bz2", ".xz", ".zst"}

Good = TypeVar("Good")


class Options(TypedDict, total=False):
    """What a file may leave open. Messages name each as the command option of the same name."""

    dates: Dates | None
    decimal: DecimalMark | None
    encoding: str | None
    header: str | None
    sheet: str | None
    wide: bool


def read_table(
    path: Path, wanted: Sequence[Heading], columns: Mapping[str, str] = UNNAMED, **options: Unpack[Options]
) -> Iterator[Row | BadRow]:
    """A table's rows, as str, float or microseconds by each column's kind. `columns` maps our names to the file's."""
    header = options.get("header")
    with reading(path):
        finder = (WideFinder if options.get("wide") else ColumnFinder)(
            wanted, columns, header.split(",") if header else ()
        )
    yield from read_found(path, finder, options)


def read_found(path: Path, finder: ColumnFinder, options: Options) -> Iterator[Row | BadRow]:
    """The rows of a finder's columns. What it picks beyond those is passed on as it is."""
    wanted = finder.columns
    with reading(path):

        def raw_rows() -> Iterator[Row | BadRow]:
            rows = _raw_rows(path, finder, options)
            return finder.one_for_each_rating(rows) if isinstance(finder, WideFinder) else rows

        parsers = [
            _parser(column, partial(_scan_column, raw_rows, position), options)
            for position, column in enumerate(wanted)
        ]
        for row in raw_rows():
            yield row if isinstance(row, BadRow) else _parse_row(row, wanted, parsers)


def is_typed(path: Path) -> bool:
    """Whether the file's format tells a number from a text."""
    return path.suffix.lower() in PARQUET | _WORKBOOK | _JSON_LINES


def checked(
    rows: Iterable[Good | BadRow], path: Path, on_unrated: Callable[[BadRow], None] | None = None
) -> Iterator[Good]:
    """The good rows, and then an error if any were bad. Read to the end before acting on a row.

    An empty rating is bad too, unless there is an `on_unrated` to count it.
    """
    unit = "row" if path.suffix.lower() in PARQUET | _WORKBOOK else "line"
    listed = []
    count = 0
    for row in rows:
        if not isinstance(row, BadRow):
            yield row
            continue
        if on_unrated and isinstance(row, UnratedRow):
            on_unrated(row)
            continue
        count += 1
        if count <= _BAD_ROWS_LISTED:
            listed.append(f"\n  {unit} {row.line}: {row.cause}")
    if count:
        rest = f"\n  and {count - _BAD_ROWS_LISTED:,} more" if count > _BAD_ROWS_LISTED else ""
        raise InvalidInputError(f"{path}: {count:,} bad {'row' if count == 1 else 'rows'}{''.join(listed)}{rest}")


def _raw_rows(path: Path, finder: ColumnFinder, options: Options) -> Iterator[Row | BadRow]:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InvalidInputError(f"a {suffix} file is not read; save its table as CSV, JSON Lines, Parquet or .xlsx")
    if suffix in PARQUET:
        from stream_app.transfer.tables.parquet import read_parquet

        return read_parquet(path, finder)
    if suffix in _WORKBOOK:
        from stream_app.transfer.tables.workbook import read_workbook

        return read_workbook(path, finder, options.get("sheet"))
    read = read_json_lines if suffix in _JSON_LINES else read_delimited
    return read(path, finder, options.get("encoding"))


def _scan_column(raw_rows: Callable[[], Iterator[Row | BadRow]], position: int) -> Iterator[object]:
    return (row.values[position] for row in raw_rows() if isinstance(row, Row))


def _parser(column: Heading, scan_column: ColumnScan, options: Options) -> Callable[[object], object]:
    match column.kind:
        case "text":
            return to_text
        case "cell":
            return lambda cell: cell
        case "number":
            return NumberParser(options.get("decimal"), scan_column)
        case "time":
            return TimeParser(options.get("dates"), scan_column)


def _parse_row(row: Row, wanted: Sequence[Heading], parsers: Sequence[Callable[[object], object]]) -> Row | BadRow:
    values: list[object] = []
    fault = None
    for column, parse, cell in zip(wanted, parsers, row.values, strict=False):
        if cell is UNREAD:
            values.append(None)
            continue
        try:
            value = None if cell is None or cell == "" else parse(cell)
        except (ValueError, OverflowError) as error:
            fault = fault or f"{column.name} {error}"
            continue
        except InvalidInputError as error:
            raise InvalidInputError(f"line {row.line}: {column.name} {error}") from None
        if value is None and not column.sparse:
            cause = f"{column.name} is empty; fill it in or remove the row"
            if column.skips_row:
                # Whatever else it lacks: a survey's pages of instructions are rows without an image.
                return UnratedRow(row.line, cause)
            fault = fault or cause
        values.append(value)
    return BadRow(row.line, fault) if fault else Row(row.line, values + row.values[len(wanted) :])
