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
from stream_app.photos.indexed_files import Holdings, source_of
from stream_app.photos.likeness import glance_at, seconds_apart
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


def survey(photos: Sequence[Photo], held: Holdings, scope: Scope, is_away: Callable[[str], bool]) -> Survey:
    """The photos that have been found, lost, added or changed.

    An image is lost if its path is in the `scope` and not among the photos, unless it is away on an unplugged drive.
    """
    images = held.images
    on_disk = {str(photo.path): photo for photo in photos}

    def is_settled(key: int, photo: Photo) -> bool:
        return not (images[key].lost or images[key].stale) and held.is_as_read(key, photo.file)

    def clashes(photo: Photo) -> bool:
        key = held.by_id.get(photo.id)
        return key is not None and held.paths.get(key) != str(photo.path) and not held.has_no_file(key)

    settled = {
        key for path, photo in on_disk.items() if (key := held.by_path.get(path)) is not None and is_settled(key, photo)
    }
    others = [photo for path, photo in on_disk.items() if held.by_path.get(path) not in settled]
    clashing = list(filter(clashes, others))
    others = sorted(set(others) - set(clashing), key=lambda photo: (-photo.modified, photo.id))

    # Only a file of the same size as a known one can be that file, so few need to be hashed.
    sizes = {photo.size for photo in others}
    candidates = [key for key, source in held.sources.items() if source.size in sizes and key not in settled]
    found = _same_bytes(others, sorted(key for key in candidates if _may_have_moved(key, held, on_disk)), held)

    moved = {event.key for event in found}
    unlisted = [key for key, path in held.paths.items() if path in scope and path not in on_disk and key not in moved]
    matched = {event.id for event in found}
    found += _twins([photo for photo in others if photo.id not in matched], unlisted, held)
    moved = {event.key for event in found}
    matched = {event.id for event in found}
    found += _deleted([photo for photo in others if photo.id not in matched], moved, held)

    placed = {event.id for event in found if images[event.key].deleted or not images[event.key].stale}
    missing = [key for key in unlisted if key not in moved and not images[key].lost]
    return Survey(
        found=found,
        lost=[PhotoLost(key=key) for key in missing if not is_away(held.paths[key])],
        unread=[photo for photo in others if photo.id not in placed],
        clashing=clashing,
    )


def led_by_moved_twins(photos: list[Photo], held: Holdings) -> list[Photo]:
    """The photos, each with the file in front that the library knew it by before it moved.

    A JPEG that was exported beside its RAW may look nothing like it.
    """
    new = [photo for photo in photos if photo.twins and photo.path not in held]
    if not new:
        return photos
    sizes = {twin.size for photo in new for twin in photo.twins}
    moved = [source for key, source in held.sources.items() if source.size in sizes and not held.is_in_place(key)]
    sizes = {source.size for source in moved}
    digests = {source.digest for source in moved}
    twins = ((photo, twin) for photo in new for twin in photo.twins if twin.size in sizes)
    led = {photo: photo.led_by(twin) for photo, twin in twins if digest_at(twin.path) in digests}
    return [led.get(photo, photo) for photo in photos]


def _may_have_moved(key: int, held: Holdings, listed: Collection[str]) -> bool:
    """Whether an image is worth looking for. One that is in place, outside what is being read, is not."""
    return held.paths[key] in listed or not held.is_in_place(key)


def _same_bytes(photos: Sequence[Photo], keys: Sequence[int], held: Holdings) -> list[PhotoFound]:
    """The images whose files have been moved, touched or brought back."""
    sizes = {held.sources[key].size for key in keys}
    unchanged = {held.sources[key].replace(digest=""): held.sources[key].digest for key in keys}
    by_digest: dict[str, list[int]] = defaultdict(list)
    for key in keys:
        by_digest[held.sources[key].digest].append(key)
    digests = {
        photo: unchanged.get(source_of(photo.file, "")) or digest_at(photo.path)
        for photo in photos
        if photo.size in sizes
    }
    overwritten = {str(photo.path) for photo, digest in digests.items() if by_digest[digest]}

    def stayed(key: int, photo: Photo) -> bool:
        return held.paths[key] == str(photo.path) or held.images[key].id == photo.id

    def left(key: int, _: Photo) -> bool:
        # A photo that was retagged where it is does not follow a backup of its old bytes.
        return held.paths[key] in overwritten or not held.is_in_place(key)

    found = []
    # Among identical copies, one that stayed where it was keeps its own ratings.
    for fits in stayed, left:
        for photo, digest in list(digests.items()):
            copies = by_digest[digest] if fits is stayed else held.likeliest_first(held.with_digest(digest), photo.path)
            match = next((key for key in copies if key in by_digest[digest] and fits(key, photo)), None)
            if match is not None:
                by_digest[digest].remove(match)
                del digests[photo]
                found.append(PhotoFound(key=match, id=photo.id, source=source_of(photo.file, digest)))
    return found


def _twins(photos: Sequence[Photo], unlisted: Sequence[int], held: Holdings) -> list[PhotoFound]:
    """The photos that live on in another format: a RAW whose JPEG has been deleted, or the other way round."""
    shots = {Path(held.paths[key]).with_suffix(""): key for key in unlisted} if photos else {}
    found = []
    for photo in photos:
        name = photo.path.with_suffix("")
        key = shots.get(name)
        if key is None or not (is_raw(photo.id) or is_raw(held.paths[key])) or os.path.lexists(held.paths[key]):
            continue
        if _was_twin(photo, held.images[key]) and (digest := digest_at(photo.path)):
            found.append(PhotoFound(key=shots.pop(name), id=photo.id, source=source_of(photo.file, digest)))
    return found


def _was_twin(photo: Photo, image: Image) -> bool:
    glance = glance_at(photo.file)
    if not (glance and image.shot):
        return bool(glance)
    # Had it been another photo, it would have been indexed beside the image.
    was_there = photo.changed // 1000 < image.time and seconds_apart(glance.taken, image.shot.taken) is None
    return was_there or glance.is_twin_of(image.shot)


def _deleted(photos: Sequence[Photo], moved: Collection[int], held: Holdings) -> list[PhotoFound]:
    """The deleted photos that have been edited. They are not encoded again, but must be known when they move."""
    found = []
    for photo in photos:
        key = held.by_id.get(photo.id)
        if key is None or key in moved or not held.images[key].deleted:
            continue
        shot = held.images[key].shot
        glance = shot and glance_at(photo.file)
        is_another = shot and glance and seconds_apart(glance.taken, shot.taken)
        if not is_another and (digest := digest_at(photo.path)):
            found.append(PhotoFound(key=key, id=photo.id, source=source_of(photo.file, digest)))
    return found
