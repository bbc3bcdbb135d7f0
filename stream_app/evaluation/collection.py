"""The images of an evaluation, from a file of vectors or from a folder."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, Self, TypeVar

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.errors import InvalidInputError, UnreadableImageError
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.photos.folders import photos_in
from stream_app.transfer.tables.matching import Matches, match_images
from stream_app.transfer.tables.reading import BadRow, checked
from stream_app.transfer.vectors.reading import read_vectors

ANNOUNCE_EVERY = 250

logger = logging.getLogger(__name__)


class NamesAnImage(Protocol):
    """A row of a table that names an image."""

    @property
    def line(self) -> int: ...
    @property
    def image(self) -> str: ...


Row = TypeVar("Row", bound=NamesAnImage)


class Collection:
    """The images, numbered by their row in `vectors`. `source` says where they came from."""

    def __init__(self, ids: Sequence[str], vectors: Floats, source: str) -> None:
        if not ids:
            raise InvalidInputError(f"{source}: it holds no images; name a folder of images or a file of vectors")
        repeated = [id_ for id_, count in Counter(ids).items() if count > 1]
        if repeated:
            raise InvalidInputError(f"{source}: the id {repeated[0]!r} has several vectors; keep one for each image")
        self.ids = ids
        self.vectors = vectors
        self.source = source
        self._rows = {id_: row for row, id_ in enumerate(ids)}

    def __str__(self) -> str:
        return f"{self.source}: {len(self.ids):,} images, as vectors of {self.vectors.shape[1]:,} numbers"

    @classmethod
    def read(cls, path: Path) -> Self:
        blocks = list(read_vectors(path))
        vectors = np.concatenate([block for _, block in blocks] or [np.zeros((0, 0))])
        return cls([id_ for ids, _ in blocks for id_ in ids], vectors, path.name)

    @classmethod
    def encode(cls, folder: Path, encoder: Encoder, part: slice = slice(None)) -> Self:
        """Keeps that `part` of each vector. An id is a path below the folder. An unreadable file is skipped."""

        def skip(path: Path, cause: str) -> None:
            logger.warning("Skipped %r: %s", str(path), cause)

        photos = sorted(photos_in(folder, {folder: ""}, skip))
        vectors = {}
        for done, photo in enumerate(photos):
            if done % ANNOUNCE_EVERY == 0:
                logger.info("Encoding: %d of %d", done, len(photos))
            try:
                image = decode(photo.path.read_bytes(), side=encoder.side, name=photo.id)
                vectors[photo.id] = encoder.encode_image(image)[part]
            except (OSError, UnreadableImageError) as error:
                skip(photo.path, str(error))
        return cls(list(vectors), np.array(list(vectors.values())), folder.name)

    def row_of(self, id_: str) -> int:
        return self._rows[id_]

    def located(
        self, rows: Iterable[Row | BadRow], path: Path, on_unrated: Callable[[BadRow], None] | None = None
    ) -> Iterator[tuple[Row, int]]:
        """Each row of the table at `path` with its image's number."""
        rows = list(rows)
        names = dict.fromkeys(row.image for row in rows if not isinstance(row, BadRow))
        matches = match_images(names, dict.fromkeys(self.ids))
        return checked(
            (row if isinstance(row, BadRow) else self._locate(row, matches) for row in rows), path, on_unrated
        )

    def _locate(self, row: Row, matches: Matches) -> tuple[Row, int] | BadRow:
        if row.image in matches.ambiguous:
            return BadRow(row.line, matches.ambiguous[row.image])
        id_ = matches.ids.get(row.image, row.image)
        if id_ in self._rows:
            return row, self._rows[id_]
        example = f"whose ids are like {self.ids[0]!r}"
        return BadRow(
            row.line, f"image {row.image!r} is not in {self.source}, {example}; add it, or take it out of the table"
        )
