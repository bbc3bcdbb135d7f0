"""The Parquet file that `eyeful embed` writes. It grows as parts beside it, so that an interruption loses little."""

import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.disk import open_atomically
from stream_app.core.errors import InvalidInputError, needs_extra
from stream_app.transfer.tables.cells import reading
from stream_app.transfer.tables.image_fields import EMBEDDED
from stream_app.transfer.tables.parquet import open_parquet
from stream_app.transfer.vectors.reading import BLOCK, ENCODER_KEY, encoder_of

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq


class Embeddings:
    """A file of ids and vectors. A row's `stamp` marks its image's version, so a changed image is encoded again."""

    def __init__(self, path: Path, encoder: str, width: int) -> None:
        self._path = path
        self._parts = path.with_name(f"{path.name}.parts")
        columns = [("id", pa.string()), ("vector", pa.list_(pa.float32(), width)), ("stamp", pa.string())]
        self._schema = pa.schema(columns, metadata={ENCODER_KEY: encoder})
        for file in self._files():
            if encoder_of(file) != encoder:
                raise InvalidInputError(f"{file} is not from `eyeful embed --encoder {encoder}`; choose another name")

    def done(self) -> set[tuple[str, str]]:
        """Each id that has a vector, with its stamp."""
        return {pair for batch in self._batches(["id", "stamp"]) for pair in _pairs(batch)}

    def add(self, rows: Sequence[tuple[str, str, Floats]]) -> None:
        if rows:
            ids, stamps, vectors = zip(*rows, strict=True)
            lists = pa.FixedSizeListArray.from_arrays(np.concatenate(vectors).astype(np.float32), len(vectors[0]))
            with self._writing(self._parts / f"{uuid.uuid4().hex}.parquet", self._schema) as writer:
                writer.write_table(pa.table([list(ids), lists, list(stamps)], schema=self._schema))

    def finish(self, stamps: Mapping[str, str], labels: Mapping[str, str]) -> int:
        """Joins the parts into the file, and returns its number of rows.

        An id keeps one vector: the one with its stamp in `stamps`, if there is one. It keeps its tags and fields
        unless `labels` has new ones, as JSON.
        """
        done = self.done()
        stamp_of_id = dict(done) | dict(done & stamps.items())
        unwritten = set(stamp_of_id.items())
        labels = self._labels() | dict(labels)
        schema = self._schema.append(pa.field(EMBEDDED.name, pa.string()))
        with self._writing(self._path, schema) as writer:
            for batch in self._batches(None):
                keep = []
                for pair in _pairs(batch):
                    keep.append(pair in unwritten)
                    unwritten.discard(pair)
                names = [name for name in batch.schema.names if name != EMBEDDED.name]
                kept = batch.select(names).filter(pa.array(keep, pa.bool_())).cast(self._schema)
                own = pa.array(map(labels.get, kept["id"].to_pylist()), pa.string())
                writer.write_batch(pa.record_batch([*kept.columns, own], schema=schema))
        shutil.rmtree(self._parts)
        return len(stamp_of_id)

    def _labels(self) -> dict[str, str]:
        """The tags and fields that the file holds. A part has none."""
        batches = (batch for batch in self._batches(["id", EMBEDDED.name]) if EMBEDDED.name in batch.schema.names)
        return {row["id"]: row[EMBEDDED.name] for batch in batches for row in batch.to_pylist()}

    @contextmanager
    def _writing(self, path: Path, schema: Any) -> Iterator[Any]:
        self._parts.mkdir(exist_ok=True)
        with (
            open_atomically(path, draft=self._parts / "partial") as file,
            pq.ParquetWriter(file, schema, use_dictionary=False) as writer,
        ):
            yield writer

    def _files(self) -> list[Path]:
        parts = list(self._parts.glob("*.parquet"))
        return [self._path, *parts] if self._path.exists() else parts

    def _batches(self, columns: list[str] | None) -> Iterator[Any]:
        for path in self._files():
            with reading(path), open_parquet(path) as file:
                yield from file.iter_batches(BLOCK, columns=columns)


def _pairs(batch: Any) -> Iterator[tuple[str, str]]:
    return zip(batch["id"].to_pylist(), batch["stamp"].to_pylist(), strict=True)
