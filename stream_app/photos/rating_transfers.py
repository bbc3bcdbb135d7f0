"""The passing of ratings from a photo whose file has gone to a copy of it that the library already had."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from stream_app.catalog.tables import STARS
from stream_app.core import clock
from stream_app.core.events import Feedback, Interacted, Rated, RatingDeleted
from stream_app.core.photos import Shot
from stream_app.images.raw import is_raw
from stream_app.library.library import Library
from stream_app.models.copies import COPIES
from stream_app.photos.files import file_at
from stream_app.photos.identity import IDENTICAL, unit_vectors
from stream_app.photos.indexed_files import IndexedFiles
from stream_app.photos.likeness import TWIN_SECONDS, fingerprint_of, seconds_apart
from stream_app.photos.stars import last_change, rating_for
from stream_app.users.tables import RATINGS, USERS


def surviving_copies(library: Library, indexed: IndexedFiles, folders: Collection[Path]) -> dict[int, int]:
    """For each image that has left its file, another that has not: one with the very same pixels, or else its twin.

    Nothing less will do, or a frame that was culled from a burst would pass its rating to the next.
    """
    twins = {
        key: survivor
        for pair in _twins(indexed)
        for key, survivor in (pair, pair[::-1])
        if indexed.is_in_place(survivor) and not indexed.is_in_place(key) and _has_left(key, indexed, folders)
    }
    return twins | _copies(library, indexed, folders)


def _twins(indexed: IndexedFiles) -> Iterator[tuple[int, int]]:
    """The pairs of a RAW and a JPEG of one shot that are two images, as when only one was copied from a card.

    They were taken together. Either they have one name, or they look the same and no other frame could be meant.
    """
    raws = {key for key, path in indexed.paths.items() if is_raw(path)}
    shots = {
        key: shot for key in indexed.sources if (shot := indexed.images[key].shot) and not indexed.images[key].deleted
    }
    by_second = defaultdict(list)
    for key, shot in shots.items():
        if raws and shot.taken is not None:
            by_second[int(shot.taken)].append(key)
    for key in raws & shots.keys():
        taken = shots[key].taken
        if taken is None or seconds_apart(taken, taken) is None:  # A clock that was never set tells nothing.
            continue
        seconds = range(int(taken) - TWIN_SECONDS, int(taken) + TWIN_SECONDS + 1)
        together = [other for second in seconds for other in by_second.get(second, ()) if other != key]
        for other in set(together) - raws:
            has_its_name = Path(indexed.paths[other]).stem.lower() == Path(indexed.paths[key]).stem.lower()
            if has_its_name or (len(together) == 1 and _look_the_same(shots[key], shots[other])):
                yield key, other


def _look_the_same(one: Shot, other: Shot) -> bool:
    return (one.outline ^ other.outline).bit_count() <= COPIES.outline_bits


def _copies(library: Library, indexed: IndexedFiles, folders: Collection[Path]) -> dict[int, int]:
    """The survivors that have the very same pixels."""
    alike = defaultdict(list)
    for key, source in indexed.sources.items():
        image = indexed.images[key]
        if not image.deleted:
            alike[source.digest].append(key)
            if image.shot:
                alike[str(image.shot.outline)].append(key)
    found = {}
    for keys in (keys for keys in alike.values() if len(keys) > 1):
        staying = [key for key in keys if indexed.is_in_place(key)]
        gone = [key for key in set(keys).difference(staying) if _has_left(key, indexed, folders)]
        if not (staying and gone):
            continue
        vectors = unit_vectors(library.store, library.settings.space, keys)
        for key in vectors.keys() & gone:
            distances = {each: np.linalg.norm(vectors[key] - vectors[each]) for each in staying if each in vectors}
            same = [each for each, distance in distances.items() if distance < IDENTICAL]
            if same:
                found[key] = same[0]
    return found


def rating_transfers(library: Library, indexed: IndexedFiles, survivors: Mapping[int, int]) -> Iterator[Feedback]:
    """The events that move the ratings. Each keeps its time, so a survivor's own later rating stands."""
    users = {user.key: user.id for user in USERS.scan(library.store).values() if user.id} if survivors else {}
    for key, survivor in survivors.items():
        for (user, _), rating in RATINGS.read(library.store, [(user, key) for user in users]).items():
            # A rating that was only assumed belongs to its folder.
            if not rating.stands or rating.time < clock.SECOND:
                continue
            # The move is dated just after the deletion, so that the rating can come back the same way.
            time = max(rating.time, _time_of_copied_stars(library, user, key, survivor)) + 2
            image = indexed.images[survivor].id
            if rating.interaction:
                yield Interacted(user=users[user], image=image, interaction=rating.interaction, time=time)
            elif rating.value is not None:
                yield Rated(user=users[user], image=image, rating=rating.value, time=time)
            yield RatingDeleted(user=users[user], image=indexed.images[key].id, time=rating.time + 1)


def _time_of_copied_stars(library: Library, user: int, key: int, survivor: int) -> int:
    """The time of a survivor's rating if it is only the stars that were copied along with its file, or else 0.

    That is when the file was copied, and says nothing of when the stars were given.
    """
    rating = RATINGS.get(library.store, (user, survivor))
    original = STARS.get(library.store, key)
    copy = STARS.get(library.store, survivor)
    if not (rating and original and copy and copy.stars) or rating.time > last_change(copy.stamp):
        return 0
    carried = {original.stars, *(each.rating for each in (original.files or {}).values())}
    is_its_stars = rating.value == rating_for(copy.stars, library.settings.scale)
    return rating.time if is_its_stars and copy.stars in carried else 0


def _has_left(key: int, indexed: IndexedFiles, folders: Collection[Path]) -> bool:
    """Whether an image that is not in place is gone, and not just edited, restored or on an unplugged drive."""
    image = indexed.images[key]
    if image.lost:
        return True
    path = Path(indexed.paths[key])
    if not indexed.has_no_file(key):
        file = file_at(path)
        fingerprint = file and fingerprint_of(file)
        return bool(fingerprint and image.shot and seconds_apart(fingerprint.taken, image.shot.taken))
    return any(path.is_relative_to(folder) and any(folder.glob("*")) for folder in folders)
