"""The images that a library holds, with their files."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from stream_app.catalog.tables import DEPARTURES, IMAGES, SOURCES
from stream_app.core.arrays import Keys
from stream_app.core.events import PhotoFound, PhotoLost, Source
from stream_app.photos.files import File, file_at
from stream_app.photos.likeness import fingerprint_of
from stream_app.storage.store import Store


class IndexedFiles:
    """The images as one reading of the folders sees them. `note` keeps them in step with what it publishes.

    A restored photo has an empty path until it is found.
    """

    def __init__(self, store: Store) -> None:
        # In this order, so that an image that arrives in between has no source without its row.
        self.sources = SOURCES.scan(store)
        self.images = IMAGES.scan(store)
        self.departures = DEPARTURES.scan(store)
        self.has_changed = False
        self.has_losses = False
        self.paths = {key: os.fsdecode(source.path) for key, source in self.sources.items()}
        self.by_id = {image.id: key for key, image in self.images.items()}
        # A lost photo's path may be another's by now.
        self.by_path = {path: key for key, path in self.paths.items() if self.images[key].lost}
        self.by_path |= {path: key for key, path in self.paths.items() if not self.images[key].lost}

    def __contains__(self, path: object) -> bool:
        return str(path) in self.by_path

    def note(self, event: PhotoFound | PhotoLost) -> None:
        self.has_changed = True
        image = self.images[event.key]
        if self.by_id.get(image.id) == event.key and (isinstance(event, PhotoFound) or event.replaced):
            del self.by_id[image.id]
        if isinstance(event, PhotoLost):
            self.has_losses = True
            self.images[event.key] = image.replace(lost=True)
            return
        holder = self.by_id.get(event.id)
        if holder is not None:
            self.has_losses = True
            self.images[holder] = self.images[holder].replace(lost=True)
        self.images[event.key] = image.replace(id=event.id, lost=False)
        self.sources[event.key] = event.source
        self.paths[event.key] = os.fsdecode(event.source.path)
        self.by_id[event.id] = event.key

    def left_at(self, key: int) -> float:
        """When an image's file left its folder: infinity if it has not, and 0 if the time is unknown."""
        return self.departures.get(key, 0) if self.images[key].lost else math.inf

    def likeliest_first(self, copies: Iterable[int], file: Path) -> list[int]:
        """Copies, in the order in which a file is taken for them: those with its name, and the last to have left.

        A hidden or deleted one that has left is dropped if the likeliest is shown, or it would conceal that one's copy.
        """
        keys = [key for key in copies if key in self.paths]
        keys.sort(key=lambda key: (Path(self.paths[key]).name != file.name, -self.left_at(key)))
        if keys and not self.is_concealed(keys[0]):
            return [key for key in keys if not (self.is_concealed(key) and self.images[key].lost)]
        return keys

    def is_concealed(self, key: int) -> bool:
        return self.images[key].deleted or self.images[key].labels.hidden

    def with_digest(self, digest: str) -> list[int]:
        """The images whose files or uploads had these bytes when the reading began."""
        return self._by_digest.get(digest, [])

    def has_no_file(self, key: int) -> bool:
        return key in self.paths and not os.path.lexists(self.paths[key])

    def is_as_read(self, key: int, file: File) -> bool:
        """Whether a file has the size and time of the one that an image was read from."""
        return (file.size, file.modified) == (self.sources[key].size, self.sources[key].modified)

    def shows(self, file: File, key: int) -> bool:
        """Whether a file shows an image's picture, perhaps with other metadata."""
        if self.is_as_read(key, file):
            return True
        shot = self.images[key].shot
        fingerprint = shot and fingerprint_of(file)
        return bool(shot and fingerprint and fingerprint.is_copy_of(shot))

    def is_in_place(self, key: int) -> bool:
        """Whether an image is still in its file."""
        file = file_at(Path(self.paths[key])) if self.paths[key] and not self.images[key].lost else None
        return file is not None and self.shows(file, key)

    def may_return(self, key: int) -> bool:
        """Whether an image that is not in place seems to be on an unplugged drive, or was only taken out by hand."""
        if not self.paths[key]:
            return True
        path = Path(self.paths[key])
        if not self.images[key].lost:
            return not any(path.parent.glob("*"))
        file = file_at(path)
        return file is not None and self.shows(file, key)

    def with_outline(self, outline: int, bits: int) -> list[int]:
        """The photos whose outlines differ from this in at most so many bits."""
        keys, outlines = self._outlines
        return [int(key) for key in keys[np.bitwise_count(outlines ^ outline) <= bits]]

    @cached_property
    def _by_digest(self) -> dict[str | None, list[int]]:
        keys = defaultdict(list)
        for key, image in self.images.items():
            keys[self.sources[key].digest if key in self.sources else image.upload].append(key)
        return keys

    @cached_property
    def _outlines(self) -> tuple[Keys, Keys]:
        outlines = {key: shot.outline for key in self.sources if (shot := self.images[key].shot)}
        return np.array(list(outlines), np.int64), np.array(list(outlines.values()), np.int64)


def source_of(file: File, digest: str) -> Source:
    return Source(path=os.fsencode(file.path), size=file.size, modified=file.modified, digest=digest)
