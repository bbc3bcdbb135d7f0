"""A stream of named columns, whatever the format of the file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TypedDict, TypeVar, Unpack

from stream_app.core.errors import InvalidInputError
from stream_app.transfer.tables.cells import DecimalMark, Numbers, to_text
from stream_app.transfer.tables.delimited import read_delimited
from stream_app.transfer.tables.faults import reading
from stream_app.transfer.tables.headers import Column, Wanted
from stream_app.transfer.tables.jsonlines import read_json_lines
from stream_app.transfer.tables.rows import BadRow, Row
from stream_app.transfer.tables.times import Dates, Times

__all__ = ["IMAGE", "PARQUET", "UNNAMED", "BadRow", "Column", "Options", "Row", "checked", "read_table"]

IMAGE = Column(
    "image",
    aliases=(
        *("image id", "image name", "image path", "img", "img id", "photo", "photo id", "picture"),
        *("item", "item id", "movie", "movie id", "file", "file name", "file path", "path"),
    ),
)
UNNAMED: Mapping[str, str] = MappingProxyType({})

_LISTED = 10
PARQUET = {".parquet", ".pq"}
_WORKBOOK = {".xlsx", ".xlsm"}
_JSON_LINES = {".jsonl", ".ndjson", ".json"}
_UNREAD = {".xls", ".xlsb", ".ods", ".numbers", ".npz", ".zip", ".gz", ".bz2", ".xz", ".zst"}

Good = TypeVar("Good")


class Options(TypedDict, total=False):
    """What a file may leave open. Messages name each as the command option of the same name."""

    dates: Dates | None
    decimal: DecimalMark | None
    encoding: str | None
    sheet: str | None


def read_table(
    path: Path, wanted: Sequence[Column], columns: Mapping[str, str] = UNNAMED, **options: Unpack[Options]
) -> Iterator[Row | BadRow]:
    """Values are str, float or microseconds, by their column's kind. `columns` maps our names to the file's."""
    with reading(path):
        source = partial(_cells, path, Wanted(wanted, columns), options)
        readers = [_reader(each, partial(_column, source, place), options) for place, each in enumerate(wanted)]
        for row in source():
            yield row if isinstance(row, BadRow) else _converted(row, wanted, readers)


def checked(rows: Iterable[Good | BadRow], path: Path) -> Iterator[Good]:
    """Passes the good rows on, and raises at the end if any were bad. Run it through before acting on a row."""
    unit = "row" if path.suffix.lower() in PARQUET | _WORKBOOK else "line"
    listed, count = [], 0
    for row in rows:
        if not isinstance(row, BadRow):
            yield row
        elif (count := count + 1) <= _LISTED:
            listed.append(f"\n  {unit} {row.line}: {row.cause}")
    if count:
        rest = f"\n  and {count - _LISTED:,} more" if count > _LISTED else ""
        raise InvalidInputError(f"{path}: {count:,} bad {'row' if count == 1 else 'rows'}{''.join(listed)}{rest}")


def _cells(path: Path, wanted: Wanted, options: Options) -> Iterator[Row | BadRow]:
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InvalidInputError(f"a {suffix} file is not read; save its table as CSV, JSON Lines, Parquet or .xlsx")
    if suffix in PARQUET:
        from stream_app.transfer.tables.parquet import read_parquet

        return read_parquet(path, wanted)
    if suffix in _WORKBOOK:
        from stream_app.transfer.tables.workbook import read_workbook

        return read_workbook(path, wanted, options.get("sheet"))
    read = read_json_lines if suffix in _JSON_LINES else read_delimited
    return read(path, wanted, options.get("encoding"))


def _column(source: Callable[[], Iterator[Row | BadRow]], place: int) -> Iterator[object]:
    return (row.values[place] for row in source() if isinstance(row, Row))


def _reader(column: Column, again: Callable[[], Iterable[object]], options: Options) -> Callable[[object], object]:
    match column.kind:
        case "text":
            return to_text
        case "number":
            return Numbers(options.get("decimal"), again)
        case "time":
            return Times(options.get("dates"), again)


def _converted(row: Row, wanted: Sequence[Column], readers: Sequence[Callable[[object], object]]) -> Row | BadRow:
    values = []
    for column, read, cell in zip(wanted, readers, row.values, strict=True):
        try:
            value = None if cell is None or cell == "" else read(cell)
        except (ValueError, OverflowError) as error:
            return BadRow(row.line, f"{column.name} {error}")
        except InvalidInputError as error:
            raise InvalidInputError(f"line {row.line}: {column.name} {error}") from None
        if value is None and not column.sparse:
            return BadRow(row.line, f"{column.name} is empty; fill it in or remove the row")
        values.append(value)
    return Row(row.line, values)
