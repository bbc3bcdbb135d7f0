"""Which files can be deleted without loss, because another holds all that they do. Any doubt counts against that."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.core.errors import UnreadableImageError
from stream_app.core.spelling import composed
from stream_app.images.decoding import SUFFIXES
from stream_app.images.inventory import Inventory, inventory_of
from stream_app.images.reproduction import Relation, relation, saved_picture
from stream_app.photos.files import File, cached_digest, file_at
from stream_app.photos.takeout import takeout_names

# A bound on cost: a file's pixels are compared with those of this many preferred files, and as many most alike.
MOST_COMPARED = 3


class PhotoFile(NamedTuple):
    """An image's file, which still has the bytes that were indexed. `miniature` is that of its shot."""

    file: File
    digest: str
    miniature: bytes | None


def keepers(photos: Mapping[int, PhotoFile]) -> dict[int, int]:
    """For each spare among the files of one picture, the key of its keeper. Among equals, the first is kept."""
    paths = {photo.file.path for photo in photos.values()}
    linked = {path.resolve() for path in paths if path.is_symlink()}
    try:
        folders = {path.parent: _names_by_start(path.parent, path.parent.stat().st_mtime_ns) for path in paths}
    except OSError:
        return {}
    companions = {
        key: _companions(each.file.path, paths, folders[each.file.path.parent]) for key, each in photos.items()
    }
    kept = dict(photos)

    def keeper_of(key: int) -> int | None:
        spare = photos[key]
        able = [other for other in kept if other != key and companions[key].is_within(companions[other])]
        able = [other for other in able if _outlasts(photos[other].file.path, spare.file.path)]
        same = next((other for other in able if photos[other].digest == spare.digest), None)
        if same is not None:
            return same
        able = [other for other in able if _has_metadata_of(photos[other].file, spare.file)]
        nearest = sorted(able, key=lambda other: _distance(photos[other], spare))[:MOST_COMPARED]
        # The oldest is the likeliest to be the original.
        compared = sorted({*able[:MOST_COMPARED], *nearest}, key=lambda other: (photos[other].file.modified, other))
        return next((other for other in compared if _has_picture_of(photos[other].file, spare.file)), None)

    for key, photo in reversed([*photos.items()]):
        is_link_target = not photo.file.path.is_symlink() and photo.file.path.resolve() in linked
        if not is_link_target and keeper_of(key) is not None:
            del kept[key]
    # A spare's first keeper may have turned out to be spare itself.
    return {key: keeper for key in photos if key not in kept and (keeper := keeper_of(key)) is not None}


def are_other_pictures(one: File, other: File) -> bool:
    """Whether neither of two files shows just what the other does. That is unknown, and so false, for a RAW file."""
    return bool(_inventory(one) and _inventory(other)) and _relation(one, other) == _relation(other, one) == "other"


def _outlasts(keeper: Path, spare: Path) -> bool:
    """Whether a file stays when another is deleted. A link to it may not, nor the same file under a second mount."""
    try:
        is_own_entry = spare.is_symlink() or spare.stat().st_nlink > 1
        return not keeper.samefile(spare) or (is_own_entry and not keeper.is_symlink())
    except OSError:
        return False


class _Companions(NamedTuple):
    """The files that go with a photo, such as its RAW, its sidecars and a Live Photo's clip.

    The `certain` ones have its name. The `possible` ones include those whose name only begins with it.
    """

    certain: list[File]
    possible: list[File]

    def is_within(self, other: "_Companions") -> bool:
        return all(any(_have_same_bytes(own, each) for each in other.certain) for own in self.possible)


def _companions(path: Path, photos: set[Path], names: Mapping[str, list[str]]) -> _Companions:
    """The companions of a file, other than the `photos` that it is compared with. `names` are its folder's."""
    stem, name = _folded(path.stem), _folded(path.name)
    takeout = {path.with_name(each) for each in takeout_names(path.name)}
    certain, possible = set(takeout), set(takeout)
    for sibling in (path.with_name(each) for each in names.get(stem, ())):
        if _folded(sibling.stem) in (stem, name):
            certain.add(sibling)
        if sibling in certain or sibling.suffix.lower() not in SUFFIXES:
            possible.add(sibling)
    return _Companions(*([*filter(None, map(file_at, each - photos))] for each in (certain, possible)))


@lru_cache(maxsize=64)
def _names_by_start(folder: Path, modified: int) -> dict[str, list[str]]:
    """A folder's files, by each start of their names that ends before a dot or an underscore.

    `modified` is the folder's time, so that the cache follows its changes.
    """
    names: dict[str, list[str]] = {}
    for entry in os.scandir(folder):
        name = _folded(entry.name)
        for end in (end for end, sign in enumerate(name) if sign in "._" and not entry.is_dir()):
            names.setdefault(name[:end], []).append(entry.name)
    return names


def _folded(name: str) -> str:
    return composed(name).lower()


def _have_same_bytes(one: File, other: File) -> bool:
    return one == other or (one.size == other.size and cached_digest(one) == cached_digest(other) != "")


def _distance(one: PhotoFile, other: PhotoFile) -> int:
    if not (one.miniature and other.miniature):
        return 0
    return int(np.abs(np.subtract(list(one.miniature), list(other.miniature))).sum())


def _has_metadata_of(keeper: File, spare: File) -> bool:
    kept, own = _inventory(keeper), _inventory(spare)
    return bool(kept and own and own.is_complete and own.items <= kept.items)


def _has_picture_of(keeper: File, spare: File) -> bool:
    """Where either could have been saved from the other, the original is the one with more metadata, if any has."""
    found = _relation(keeper, spare)
    if found == "equivalent":
        kept, own = _inventory(keeper), _inventory(spare)
        return bool(kept and own and own.items < kept.items)
    return found in ("same", "better")


@lru_cache(maxsize=2**14)
def _inventory(file: File) -> Inventory | None:
    try:
        return inventory_of(file.path.read_bytes(), file.path.name)
    except OSError:
        return None


@lru_cache(maxsize=2**16)
def _relation(original: File, copy: File) -> Relation | None:
    try:
        return relation(saved_picture(original.path.read_bytes()), saved_picture(copy.path.read_bytes()))
    except (OSError, UnreadableImageError):
        return None
