"""The copies that `--copy-to` has made, which are not photos of their own for as long as their originals last."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from stream_app.core.photos import CopiesMade
from stream_app.photos.folders import Photo
from stream_app.photos.indexed_files import IndexedFiles


def without_copies(
    photos: Sequence[Photo], folder: Path, made: Iterable[CopiesMade], indexed: IndexedFiles
) -> list[Photo]:
    """A folder's photos but for such copies below it. Copies whose own folder is being read are kept."""
    copies: set[Photo] = set()
    for each in made:
        target = Path(os.fsdecode(each.path))
        if folder not in target.parents:
            continue
        start = f"{target}{os.sep}"
        new = [photo for photo in photos if str(photo.path).startswith(start) and not _is_held(photo, indexed)]
        originals = [key for key in each.keys if key in indexed.sources] if new else []
        for photo in new:
            # Sizes and times come first, so that only a copy which was changed since is opened.
            keys = [key for key in originals if any(indexed.is_as_read(key, file) for file in photo.files)]
            keys = keys or [key for key in originals if indexed.shows(photo.file, key)]
            if any(map(indexed.is_in_place, keys)):
                copies.add(photo)
    return [photo for photo in photos if photo not in copies] if copies else list(photos)


def _is_held(photo: Photo, indexed: IndexedFiles) -> bool:
    key = indexed.by_path.get(str(photo.path))
    return key is not None and not indexed.images[key].lost
