"""The listing of spare copies and of the other frames of bursts. Eyeful itself deletes no file."""

import os
import time
from collections import defaultdict
from pathlib import Path
from typing import Literal

import numpy as np

from stream_app.catalog.tables import IMAGES, SOURCES
from stream_app.core.arrays import Keys
from stream_app.core.photos import Shot
from stream_app.core.records import Record
from stream_app.images.raw import is_raw
from stream_app.images.uploads import upload_path
from stream_app.photos.best import standard_ratings
from stream_app.photos.bursts import photo_table
from stream_app.photos.files import cached_digest, file_at
from stream_app.photos.likeness import seconds_apart
from stream_app.photos.spare_copies import PhotoFile, are_other_pictures, keepers
from stream_app.ranking.listings import position
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer, UserModel

# Files are read to compare them, so a page ends early after this long.
PAGE_SECONDS = 5.0
# A cursor is a group's number times this, plus the place of a set in that group.
SETS_PER_GROUP = 2**20

Kind = Literal["identical", "near copy", "burst"]


class DuplicateImage(Record, frozen=True):
    """A photo that another stands for: the same bytes, the same picture in another file, or a frame of its burst."""

    image: str
    kind: Kind


class Duplicate(Record, frozen=True):
    """The photo to keep, and those that it stands for."""

    keep: str
    others: list[DuplicateImage]


class Duplicates(Record, frozen=True):
    """A page of duplicates."""

    duplicates: list[Duplicate]
    next: str | None


def duplicates(
    scorer: Scorer,
    uploads: Path,
    person: Person,
    count: int,
    bursts: bool,
    wanted: Filter | None = None,
    cursor: str | None = None,
) -> Duplicates:
    """The sets of copies, or of copies and `bursts`, that have one of the `wanted` photos.

    The replica's groups of photos that look alike are only candidates. Their files decide what is spare.
    """
    catalog = scorer.replica.catalog
    user_model = scorer.user_model(person)
    photos = photo_table(scorer.replica)
    view = View(scorer.replica, wanted)
    keys = photos.keys[catalog.shown(photos.keys)]
    groups = photos.groups(keys) if bursts else photos.pictures(keys)
    start = position(cursor)
    shared = np.flatnonzero(np.bincount(groups) > 1)
    deadline = time.monotonic() + PAGE_SECONDS
    page: list[Duplicate] = []
    for group in np.intersect1d(shared[shared >= start // SETS_PER_GROUP], groups[view.live(keys)]).tolist():
        sets = _Group(scorer, user_model, keys[groups == group], uploads).sets(bursts)
        for place, (keep, others) in enumerate(sorted(sets.items()), group * SETS_PER_GROUP):
            if place >= start and view.live(np.array([keep, *others])).any():
                if len(page) == count:
                    return Duplicates(page, str(place))
                spares = [DuplicateImage(catalog.ids[key], kind) for key, kind in others.items()]
                page.append(Duplicate(catalog.ids[keep], spares))
        if time.monotonic() > deadline:
            return Duplicates(page, str((group + 1) * SETS_PER_GROUP))
    return Duplicates(page, None)


class _Group:
    """The photos of one picture or burst whose files are as they were indexed, in the order of preference.

    That is the picture that the person rated highest, or else the best made. Of its files it is the RAW or the largest,
    then the one that they rated highest, and then the oldest.
    """

    def __init__(self, scorer: Scorer, user_model: UserModel, keys: Keys, uploads: Path) -> None:
        store = scorer.replica.library.store
        photos = photo_table(scorer.replica)
        sources = SOURCES.read(store, keys.tolist())
        self._shots: dict[int, Shot] = {}
        files = {}
        for key, image in IMAGES.read(store, keys.tolist()).items():
            if image.upload:
                path, digest = upload_path(uploads, image.upload), image.upload
            elif key in sources:
                path, digest = Path(os.fsdecode(sources[key].path)), sources[key].digest
            else:
                continue
            if image.shot and (file := file_at(path)) and cached_digest(file) == digest:
                files[key] = PhotoFile(file, digest, image.shot.miniature)
                self._shots[key] = image.shot
        keys = np.array(sorted(files), np.int64)
        pictures = photos.pictures(keys)
        own = np.nan_to_num(standard_ratings(scorer, user_model, keys))

        def preference(row: int) -> tuple[float, ...]:
            same, file = pictures == pictures[row], files[keys[row]].file
            of_picture = -own[same].max(), photos.places(keys[same]).min()
            size = -self._shots[keys[row]].pixels
            return *of_picture, file.path.is_symlink(), not is_raw(file.path.name), size, -own[row], file.modified

        order = sorted(range(len(keys)), key=preference)
        self._files = {key: files[key] for key in keys[order].tolist()}
        self._pictures = dict(zip(self._files, pictures[order].tolist(), strict=True))

    def sets(self, bursts: bool) -> dict[int, dict[int, Kind]]:
        """The photos to keep, each with those that it stands for."""
        by_picture: dict[int, dict[int, PhotoFile]] = defaultdict(dict)
        for key, file in self._files.items():
            by_picture[self._pictures[key]][key] = file
        keeper_of = {key: keep for each in by_picture.values() if len(each) > 1 for key, keep in keepers(each).items()}
        best = next((key for key in self._files if key not in keeper_of), None)
        sets: dict[int, dict[int, Kind]] = defaultdict(dict)
        for key, file in self._files.items():
            keep = keeper_of.get(key, key)
            if bursts and best is not None and self._are_other_frames(best, keep):
                sets[best][key] = "burst"
            elif keep != key:
                sets[keep][key] = "identical" if file.digest == self._files[keep].digest else "near copy"
        return sets

    def _are_other_frames(self, one: int, other: int) -> bool:
        """Whether two photos of a burst are different exposures, and not two versions of one."""
        shots = self._shots[one], self._shots[other]
        apart = seconds_apart(shots[0].taken, shots[1].taken)
        if apart or self._pictures[one] != self._pictures[other]:
            return True
        files = self._files[one].file, self._files[other].file
        return one != other and apart == 0 and shots[0].pixels == shots[1].pixels and are_other_pictures(*files)
