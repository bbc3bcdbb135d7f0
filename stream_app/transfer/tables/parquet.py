"""Rows of Parquet, read and written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import BinaryIO

from stream_app.core.errors import InvalidInputError, needs_extra
from stream_app.transfer.tables.cells import Row
from stream_app.transfer.tables.headers import ColumnFinder

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            # Without a buffer size Arrow loads a whole row group, which may be the whole file.
            yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InvalidInputError(
                f"it is cut short, damaged or not Parquet ({str(error).strip()}); copy or export it again"
            ) from None


def read_parquet(path: Path, finder: ColumnFinder) -> Iterator[Row]:
    with open_parquet(path) as file:
        header = file.schema_arrow.names
        present = [header[position] for position in finder.positions(header) if position is not None]
        positions = finder.positions(present)
        lines = count(1)
        for batch in file.iter_batches(8192, columns=present, use_threads=False):
            for cells in zip(*(_cells(batch[name]) for name in present), strict=True):
                yield Row(next(lines), finder.pick(positions, cells, present))


def write_parquet(file: BinaryIO, types: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
    """Writes rows with these columns, each a "string", a "double" or a "time"."""
    schema = pa.schema([(name, pa.timestamp("us", "UTC") if kind == "time" else kind) for name, kind in types.items()])
    rest = iter(rows)
    with pq.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rest, 100_000)):
            writer.write_table(pa.table([list(column) for column in zip(*batch, strict=True)], schema=schema))


def holds_lists_of_numbers(kind: pa.DataType) -> bool:
    lists = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return lists and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def _cells(column: pa.Array) -> list[object]:
    if pa.types.is_timestamp(column.type):
        # Python has no nanoseconds. Arrow stores UTC, so the zone can go.
        column = column.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_float32(column.type):
        # By way of its shortest spelling, 4.1 stays 4.1 and does not become 4.0999999.
        column = column.cast(pa.string()).cast(pa.float64())
    cells: list[object] = column.to_pylist()
    return cells
