"""The comparison of the photos in the folders with the images in the library, as far as their bytes tell."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from stream_app.catalog.tables import Image
from stream_app.core.events import PhotoFound, PhotoLost
from stream_app.images.raw import is_raw
from stream_app.photos.files import digest_at
from stream_app.photos.folders import Photo
from stream_app.photos.indexed_files import IndexedFiles, source_of
from stream_app.photos.likeness import fingerprint_of, seconds_apart
from stream_app.photos.scope import Scope


@dataclass(frozen=True)
class Survey:
    """The differences between the folders and the library.

    `unread` photos are new or changed, newest first. `clashing` ones have another image's id.
    """

    found: list[PhotoFound]
    lost: list[PhotoLost]
    unread: list[Photo]
    clashing: list[Photo]


def survey(photos: Sequence[Photo], indexed: IndexedFiles, scope: Scope, is_away: Callable[[str], bool]) -> Survey:
    """The photos that have been found, lost, added or changed.

    An image is lost if its path is in the `scope` and not among the photos, unless it is away on an unplugged drive.
    """
    images = indexed.images
    on_disk = {str(photo.path): photo for photo in photos}

    def is_settled(key: int, photo: Photo) -> bool:
        return not (images[key].lost or images[key].stale) and indexed.is_as_read(key, photo.file)

    def clashes(photo: Photo) -> bool:
        key = indexed.by_id.get(photo.id)
        return key is not None and indexed.paths.get(key) != str(photo.path) and not indexed.has_no_file(key)

    settled = {
        key
        for path, photo in on_disk.items()
        if (key := indexed.by_path.get(path)) is not None and is_settled(key, photo)
    }
    others = [photo for path, photo in on_disk.items() if indexed.by_path.get(path) not in settled]
    clashing = list(filter(clashes, others))
    others = sorted(set(others) - set(clashing), key=lambda photo: (-photo.modified, photo.id))

    # Only a file of the same size as a known one can be that file, so few need to be hashed.
    sizes = {photo.size for photo in others}
    candidates = [key for key, source in indexed.sources.items() if source.size in sizes and key not in settled]
    found = _same_bytes(others, sorted(key for key in candidates if _may_have_moved(key, indexed, on_disk)), indexed)

    moved = {event.key for event in found}
    unlisted = [
        key for key, path in indexed.paths.items() if path in scope and path not in on_disk and key not in moved
    ]
    matched = {event.id for event in found}
    found += _twins([photo for photo in others if photo.id not in matched], unlisted, indexed)
    moved = {event.key for event in found}
    matched = {event.id for event in found}
    found += _deleted([photo for photo in others if photo.id not in matched], moved, indexed)

    placed = {event.id for event in found if images[event.key].deleted or not images[event.key].stale}
    missing = [key for key in unlisted if key not in moved and not images[key].lost]
    return Survey(
        found=found,
        lost=[PhotoLost(key=key) for key in missing if not is_away(indexed.paths[key])],
        unread=[photo for photo in others if photo.id not in placed],
        clashing=clashing,
    )


def led_by_moved_twins(photos: list[Photo], indexed: IndexedFiles) -> list[Photo]:
    """The photos, each with the file in front that the library knew it by before it moved.

    A JPEG that was exported beside its RAW may look nothing like it.
    """
    new = [photo for photo in photos if photo.twins and photo.path not in indexed]
    if not new:
        return photos
    sizes = {twin.size for photo in new for twin in photo.twins}
    moved = [source for key, source in indexed.sources.items() if source.size in sizes and not indexed.is_in_place(key)]
    sizes = {source.size for source in moved}
    digests = {source.digest for source in moved}
    twins = ((photo, twin) for photo in new for twin in photo.twins if twin.size in sizes)
    led = {photo: photo.led_by(twin) for photo, twin in twins if digest_at(twin.path) in digests}
    return [led.get(photo, photo) for photo in photos]


def _may_have_moved(key: int, indexed: IndexedFiles, listed: Collection[str]) -> bool:
    """Whether an image is worth looking for. One that is in place, outside what is being read, is not."""
    return indexed.paths[key] in listed or not indexed.is_in_place(key)


def _same_bytes(photos: Sequence[Photo], keys: Sequence[int], indexed: IndexedFiles) -> list[PhotoFound]:
    """The images whose files have been moved, touched or brought back."""
    sizes = {indexed.sources[key].size for key in keys}
    unchanged = {indexed.sources[key].replace(digest=""): indexed.sources[key].digest for key in keys}
    by_digest: dict[str, list[int]] = defaultdict(list)
    for key in keys:
        by_digest[indexed.sources[key].digest].append(key)
    digests = {
        photo: unchanged.get(source_of(photo.file, "")) or digest_at(photo.path)
        for photo in photos
        if photo.size in sizes
    }
    overwritten = {str(photo.path) for photo, digest in digests.items() if by_digest[digest]}

    def stayed(key: int, photo: Photo) -> bool:
        return indexed.paths[key] == str(photo.path) or indexed.images[key].id == photo.id

    def left(key: int, _: Photo) -> bool:
        # A photo that was retagged where it is does not follow a backup of its old bytes.
        return indexed.paths[key] in overwritten or not indexed.is_in_place(key)

    found = []
    # Among identical copies, one that stayed where it was keeps its own ratings.
    for fits in stayed, left:
        for photo, digest in list(digests.items()):
            copies = (
                by_digest[digest]
                if fits is stayed
                else indexed.likeliest_first(indexed.with_digest(digest), photo.path)
            )
            match = next((key for key in copies if key in by_digest[digest] and fits(key, photo)), None)
            if match is not None:
                by_digest[digest].remove(match)
                del digests[photo]
                found.append(PhotoFound(key=match, id=photo.id, source=source_of(photo.file, digest)))
    return found


def _twins(photos: Sequence[Photo], unlisted: Sequence[int], indexed: IndexedFiles) -> list[PhotoFound]:
    """The photos that live on in another format: a RAW whose JPEG has been deleted, or the other way round."""
    shots = {Path(indexed.paths[key]).with_suffix(""): key for key in unlisted} if photos else {}
    found = []
    for photo in photos:
        name = photo.path.with_suffix("")
        key = shots.get(name)
        if key is None or not (is_raw(photo.id) or is_raw(indexed.paths[key])) or os.path.lexists(indexed.paths[key]):
            continue
        if _was_twin(photo, indexed.images[key]) and (digest := digest_at(photo.path)):
            found.append(PhotoFound(key=shots.pop(name), id=photo.id, source=source_of(photo.file, digest)))
    return found


def _was_twin(photo: Photo, image: Image) -> bool:
    fingerprint = fingerprint_of(photo.file)
    if not (fingerprint and image.shot):
        return bool(fingerprint)
    # Had it been another photo, it would have been indexed beside the image.
    was_there = photo.changed // 1000 < image.time and seconds_apart(fingerprint.taken, image.shot.taken) is None
    return was_there or fingerprint.is_twin_of(image.shot)


def _deleted(photos: Sequence[Photo], moved: Collection[int], indexed: IndexedFiles) -> list[PhotoFound]:
    """The deleted photos that have been edited. They are not encoded again, but must be known when they move."""
    found = []
    for photo in photos:
        key = indexed.by_id.get(photo.id)
        if key is None or key in moved or not indexed.images[key].deleted:
            continue
        shot = indexed.images[key].shot
        fingerprint = shot and fingerprint_of(photo.file)
        is_another = shot and fingerprint and seconds_apart(fingerprint.taken, shot.taken)
        if not is_another and (digest := digest_at(photo.path)):
            found.append(PhotoFound(key=key, id=photo.id, source=source_of(photo.file, digest)))
    return found
