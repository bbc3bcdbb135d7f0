"""The comparison of the photos in the folders with the images in the library."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stream_app.core.events import PhotoFound, PhotoLost, Source
from stream_app.images.raw import is_raw
from stream_app.photos.folders import Photo
from stream_app.state.tables.images import Image


@dataclass(frozen=True)
class Survey:
    """The differences between the folders and the library.

    `unread` photos are new or changed, newest first. `clashing` ones have another image's id.
    """

    found: list[PhotoFound]
    lost: list[PhotoLost]
    unread: list[Photo]
    clashing: list[Photo]


def source_of(photo: Photo, digest: str) -> Source:
    return Source(path=os.fsencode(photo.path), size=photo.size, modified=photo.modified, digest=digest)


def survey(
    folders: Sequence[Path],
    away: Sequence[Path],
    photos: Sequence[Photo],
    images: Mapping[int, Image],
    sources: Mapping[int, Source],
) -> Survey:
    """The photos that have been found, lost, added or changed.

    A photo is known by its content, so its ratings follow it when it is moved or renamed.

    A photo below a path that is `away`, such as an unplugged drive, does not count as lost. A restored photo has no
    path until it is found.
    """
    paths = {key: Path(os.fsdecode(source.path)) for key, source in sources.items()}
    on_disk = {photo.path: photo for photo in photos}
    holders = {image.id: key for key, image in images.items()}

    def is_watched(key: int) -> bool:
        return any(paths[key].is_relative_to(folder) for folder in folders)

    def should_be_on_disk(key: int) -> bool:
        return is_watched(key) and not any(paths[key].is_relative_to(path) for path in away)

    def has_no_file(key: int) -> bool:
        return key in sources and not os.path.lexists(sources[key].path)

    def is_unchanged(key: int) -> bool:
        photo = on_disk.get(paths[key])
        return photo is not None and source_of(photo, sources[key].digest) == sources[key]

    settled = {key for key in sources if not (images[key].lost or images[key].stale) and is_unchanged(key)}
    settled_paths = {paths[key] for key in settled}
    others = [photo for path, photo in on_disk.items() if path not in settled_paths]
    taken = (photo for photo in others if photo.id in holders and paths.get(holders[photo.id]) != photo.path)
    clashing = [photo for photo in taken if not has_no_file(holders[photo.id])]
    others = sorted(set(others) - set(clashing), key=lambda photo: (-photo.modified, photo.id))

    # Only a file of the same size as one that has gone can be that file, so few need to be hashed.
    sizes = {photo.size for photo in others}
    maybe_moved = {
        key for key in sources.keys() - settled if sources[key].size in sizes and (is_watched(key) or has_no_file(key))
    }
    found = _matches(
        others, {key: sources[key] for key in sorted(maybe_moved)}, {key: images[key].id for key in maybe_moved}
    )

    unlisted = {key: paths[key] for key in sources.keys() - {event.key for event in found} if paths[key] not in on_disk}
    matched = {event.id for event in found}
    unmatched = [photo for photo in others if photo.id not in matched]
    held = {paths[key]: key for key in sources}
    found += _twins(unmatched, unlisted)
    # A deleted photo is not encoded again, but it must still be known when it is edited and then moved.
    for photo in unmatched:
        holder = held.get(photo.path)
        if holder is not None and images[holder].deleted:
            digest = _digest(photo.path)
            if digest:
                found.append(PhotoFound(key=holder, id=photo.id, source=source_of(photo, digest)))
    moved = {event.key for event in found}
    placed = {e.id for e in found if images[e.key].deleted or not images[e.key].stale}
    deleted = {image.id for key, image in images.items() if image.deleted and key not in moved}
    return Survey(
        found=found,
        lost=[PhotoLost(key=key) for key in unlisted.keys() - moved if not images[key].lost and should_be_on_disk(key)],
        unread=[photo for photo in others if photo.id not in placed and photo.id not in deleted],
        clashing=clashing,
    )


def _matches(photos: Sequence[Photo], maybe_moved: Mapping[int, Source], ids: Mapping[int, str]) -> list[PhotoFound]:
    sizes = {source.size for source in maybe_moved.values()}
    unchanged = {}
    by_digest: dict[str, list[int]] = defaultdict(list)
    for key, source in maybe_moved.items():
        unchanged[source.replace(digest="")] = source.digest
        by_digest[source.digest].append(key)
    digests = {
        photo: unchanged.get(source_of(photo, "")) or _digest(photo.path) for photo in photos if photo.size in sizes
    }
    found = []
    # Among identical copies, one that stayed where it was keeps its own ratings.
    for same_place in (True, False):
        for photo, digest in list(digests.items()):
            source = source_of(photo, digest)
            keys = (
                key
                for key in by_digest[digest]
                if not same_place or maybe_moved[key].path == source.path or ids[key] == photo.id
            )
            match = next(keys, None)
            if match is not None:
                by_digest[digest].remove(match)
                del digests[photo]
                found.append(PhotoFound(key=match, id=photo.id, source=source))
    return found


def _twins(photos: Sequence[Photo], unlisted: Mapping[int, Path]) -> list[PhotoFound]:
    """The photos that live on in another format: a RAW whose JPEG has been deleted, or the other way round."""
    shots = {(path.parent, path.stem): key for key, path in unlisted.items()}
    found = []
    for photo in photos:
        shot = photo.path.parent, photo.path.stem
        if shot not in shots:
            continue
        former = unlisted[shots[shot]]
        if (is_raw(photo.id) or is_raw(former.name)) and not os.path.lexists(former):
            digest = _digest(photo.path)
            if digest:
                found.append(PhotoFound(key=shots.pop(shot), id=photo.id, source=source_of(photo, digest)))
    return found


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # it matches nothing, and the attempt to encode it names the cause
