"""Ids and their vectors, from npz and Parquet."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats
from stream_app.core.errors import InvalidInputError
from stream_app.core.limits import WIDEST_VECTOR
from stream_app.library.validation import accept_vector
from stream_app.transfer.tables.cells import reading, to_text
from stream_app.transfer.tables.headers import ColumnFinder, Heading
from stream_app.transfer.tables.image_fields import ID
from stream_app.transfer.tables.ratings import RATING
from stream_app.transfer.tables.reading import IMAGE, PARQUET, UNNAMED
from stream_app.transfer.vectors.npz import open_npz

BLOCK = 1024
ENCODER_KEY = b"eyeful.encoder"

_VECTOR = Heading("vector", aliases=("vectors", "embedding", "embeddings", "emb", "features"))

_Block = tuple[list[object], NDArray[Any]]


def read_vectors(path: Path, columns: Mapping[str, str] = UNNAMED) -> Iterator[tuple[list[str], Floats]]:
    """Blocks of ids with their float32 vectors. `columns` maps id and vector to a Parquet file's names."""
    with reading(path):
        if path.suffix.lower() not in {".npz", *PARQUET}:
            raise InvalidInputError("vectors are read from .npz and .parquet; save them as one of these")
        row = 1
        blocks = _from_npz(path) if path.suffix.lower() == ".npz" else _from_parquet(path, columns)
        with closing(blocks):
            for cells, numbers in blocks:
                ids = [_id(cell, row + offset) for offset, cell in enumerate(cells)]
                with np.errstate(over="ignore", invalid="ignore"):
                    vectors = numbers.astype("<f4", order="C")
                unusable = ~np.isfinite(vectors).all(axis=1) | ~vectors.any(axis=1)
                # accept_vector raises the error, so that a file gets the same message as a request.
                for offset in np.flatnonzero(unusable):
                    accept_vector(vectors[offset].tobytes(), None, f"row {row + offset}, the vector of {ids[offset]!r}")
                yield ids, vectors
                row += len(ids)


def holds_vectors(path: Path, columns: Mapping[str, str] = UNNAMED) -> bool:
    """Whether the file is npz, or Parquet that has a vector column and no ratings."""
    if path.suffix.lower() not in PARQUET:
        return path.suffix.lower() == ".npz"
    from stream_app.transfer.tables.parquet import holds_lists_of_numbers, open_parquet

    with reading(path), open_parquet(path) as file:
        schema = file.schema_arrow
    if "vector" in columns:
        return True
    if "rating" in columns or ColumnFinder([IMAGE, RATING], UNNAMED).is_header(schema.names):
        return False
    # Lists under an unknown name count too, so that the error is about the vector column and not about ratings.
    return ColumnFinder([_VECTOR], UNNAMED).is_header(schema.names) or any(map(holds_lists_of_numbers, schema.types))


def vector_columns(path: Path, columns: Mapping[str, str] = UNNAMED) -> list[str]:
    """The names of a Parquet file's column of vectors, and of the one that `embed` keeps for itself."""
    from stream_app.transfer.tables.parquet import open_parquet

    with reading(path), open_parquet(path) as file:
        names = file.schema_arrow.names
        finder = ColumnFinder([_VECTOR], {"vector": columns["vector"]} if "vector" in columns else UNNAMED)
        vectors = [names[position] for position in finder.positions(names) if position is not None]
    return [*vectors, "stamp"] if encoder_of(path) else vectors


def encoder_of(path: Path) -> str | None:
    """The encoder that a Parquet file says its vectors came from."""
    if path.suffix.lower() not in PARQUET:
        return None
    from stream_app.transfer.tables.parquet import open_parquet

    with reading(path), open_parquet(path) as file:
        name: bytes = (file.schema_arrow.metadata or {}).get(ENCODER_KEY, b"")
        return name.decode() or None


def _from_npz(path: Path) -> Generator[_Block, None, None]:
    with open_npz(path) as (ids, vectors):
        if len(vectors.shape) != 2 or ids.shape != vectors.shape[:1]:
            raise InvalidInputError(
                f"ids has the shape {ids.shape} and vectors {vectors.shape}; save one row of vectors for each id"
            )
        if vectors.dtype.kind not in "fiu":
            raise InvalidInputError(f"vectors holds {vectors.dtype}; save it as float32")
        _check_width(vectors.shape[1])
        for cells, numbers in zip(ids.blocks(BLOCK), vectors.blocks(BLOCK), strict=True):
            _check_exact(cells)
            yield cells.tolist(), numbers


def _from_parquet(path: Path, columns: Mapping[str, str]) -> Generator[_Block, None, None]:
    from stream_app.transfer.tables.parquet import holds_lists_of_numbers, open_parquet

    with open_parquet(path) as file:
        schema = file.schema_arrow
        positions = ColumnFinder([ID, _VECTOR], columns).positions(schema.names)
        ids, vectors = map(schema.field, positions)
        if not holds_lists_of_numbers(vectors.type):
            raise InvalidInputError(f"the column {vectors.name!r} holds {vectors.type}; save it as lists of numbers")
        row = 1
        width = 0
        for batch in file.iter_batches(BLOCK, columns=[ids.name, vectors.name], use_threads=False):
            cells = batch[ids.name].to_pylist()
            _check_exact(batch[ids.name].to_numpy(zero_copy_only=False))
            lists = batch[vectors.name]
            lengths = lists.value_lengths().fill_null(0).to_numpy()
            width = width or _check_width(int(lengths[0]))
            if (lengths != width).any():
                offset = np.argmax(lengths != width)
                raise InvalidInputError(
                    f"row {row + offset}, the vector of {cells[offset]!r}: it has {lengths[offset]} numbers "
                    f"and the first has {width}; make all of them with one encoder"
                )
            yield cells, lists.flatten().to_numpy(zero_copy_only=False).reshape(len(cells), width)
            row += len(cells)


def _check_width(width: int) -> int:
    if not 0 < width <= WIDEST_VECTOR:
        raise InvalidInputError(f"row 1: the vector has {width} numbers; save from 1 to {WIDEST_VECTOR}")
    return width


def _check_exact(ids: NDArray[Any]) -> None:
    """Refuses ids that a narrow float may have rounded to other ids, as it does from 2^24 on in float32."""
    if ids.dtype.kind == "f" and ids.dtype.itemsize < 8:
        rounded = ids[np.isfinite(ids) & (abs(ids) >= 2 ** (np.finfo(ids.dtype).nmant + 1))]
        if len(rounded):
            raise InvalidInputError(
                f"id {rounded[0]:.0f} may have lost its last digits as {ids.dtype}; store the ids as text or integers"
            )


def _id(cell: object, row: int) -> str:
    try:
        id_ = "" if cell is None else to_text(cell)
    except ValueError as error:
        raise InvalidInputError(f"row {row}: id {error}") from None
    if not id_.strip():
        raise InvalidInputError(f"row {row}: id is empty; fill it in or remove the row")
    # Ids that were read from the lines of a text file would otherwise match no rating.
    if id_.startswith("\ufeff") or id_.endswith(("\r", "\n")):
        raise InvalidInputError(
            f"row {row}: id {id_!r} has a line break or a byte-order mark from its text file; save it without"
        )
    return id_
