"""Compares the photos in the folders with the images in the library."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stream_app.events import PhotoFound, PhotoLost, Source
from stream_app.images.folders import Photo
from stream_app.storage.layout import Image


@dataclass(frozen=True)
class Survey:
    """`unread` photos are new or changed, newest first. `clashing` ones have another image's id."""

    found: list[PhotoFound]
    lost: list[PhotoLost]
    unread: list[Photo]
    clashing: list[Photo]


def source_of(photo: Photo, digest: str) -> Source:
    return Source(path=os.fsencode(photo.path), size=photo.size, modified=photo.modified, digest=digest)


def survey(
    folders: Sequence[Path],
    photos: Sequence[Photo],
    images: Mapping[int, Image],
    sources: Mapping[int, Source],
) -> Survey:
    """A photo is known by its content, so its ratings follow it when it is moved or renamed."""
    paths = {key: Path(os.fsdecode(source.path)) for key, source in sources.items()}
    on_disk = {photo.path: photo for photo in photos}
    holders = {image.id: key for key, image in images.items()}

    def watched(key: int) -> bool:
        return any(paths[key].is_relative_to(folder) for folder in folders)

    def in_place(key: int) -> bool:
        photo = on_disk.get(paths[key])
        return photo is not None and source_of(photo, sources[key].digest) == sources[key]

    settled = {key for key in sources if not images[key].lost and in_place(key)}
    settled_paths = {paths[key] for key in settled}
    others = [photo for path, photo in on_disk.items() if path not in settled_paths]
    clashing = [photo for photo in others if photo.id in holders and paths.get(holders[photo.id]) != photo.path]
    others = sorted(set(others) - set(clashing), key=lambda photo: (-photo.modified, photo.id))

    # Only a file of the same size as one that has gone can be that file, so few need to be hashed.
    sizes = {photo.size for photo in others}
    departed = {
        key
        for key in sources.keys() - settled
        if sources[key].size in sizes and (watched(key) or not os.path.lexists(paths[key]))
    }
    found = _matches(others, {key: sources[key] for key in sorted(departed)})

    moved, placed = {event.key for event in found}, {event.id for event in found}
    deleted = {image.id for key, image in images.items() if image.deleted and key not in moved}
    missing = [key for key in sources.keys() - moved if paths[key] not in on_disk and not images[key].lost]
    return Survey(
        found=found,
        lost=[PhotoLost(key=key) for key in missing if watched(key)],
        unread=[photo for photo in others if photo.id not in placed and photo.id not in deleted],
        clashing=clashing,
    )


def _matches(photos: Sequence[Photo], departed: Mapping[int, Source]) -> list[PhotoFound]:
    sizes, unchanged = {source.size for source in departed.values()}, {}
    by_digest: dict[str, list[int]] = defaultdict(list)
    for key, source in departed.items():
        unchanged[source.but(digest="")] = source.digest
        by_digest[source.digest].append(key)
    digests = {
        photo: unchanged.get(source_of(photo, "")) or _digest(photo.path) for photo in photos if photo.size in sizes
    }
    found = []
    # Among identical copies, one that stayed where it was keeps its own ratings.
    for same_place in (True, False):
        for photo, digest in list(digests.items()):
            source = source_of(photo, digest)
            keys = (key for key in by_digest[digest] if not same_place or departed[key].path == source.path)
            if (match := next(keys, None)) is not None:
                by_digest[digest].remove(match)
                del digests[photo]
                found.append(PhotoFound(key=match, id=photo.id, source=source))
    return found


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # it matches nothing, and the attempt to encode it names the cause
