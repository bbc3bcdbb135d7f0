"""Images' original files as a zip that is made while it is sent, under names that are safe to unpack anywhere."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path, PurePosixPath

from pathvalidate import sanitize_filename
from zipstream import ZipStream

from stream_app.catalog.tables import IMAGES, SOURCES
from stream_app.core.spelling import composed
from stream_app.images.uploads import upload_path
from stream_app.storage.store import Store

# File systems take 255 bytes, which leaves room for a suffix and for the number that tells two names apart.
LONGEST_NAME = 200
LONGEST_SUFFIX = 16
DEEPEST = 8


def files_of(store: Store, uploads: Path, keys: Sequence[int]) -> dict[str, Path]:
    """The files of these images, by id. An image that is gone, or whose file cannot be read here, is left out."""
    images = IMAGES.read(store, keys)
    paths = {key: Path(os.fsdecode(source.path)) for key, source in SOURCES.read(store, keys).items()}
    paths |= {key: upload_path(uploads, image.upload) for key, image in images.items() if image.upload}
    found = {images[key].id: paths[key] for key in keys if key in paths and images[key].live}
    return {id_: path for id_, path in found.items() if os.access(path, os.R_OK) and path.is_file()}


def zipped(files: dict[str, Path]) -> tuple[Iterator[bytes], int]:
    """The bytes of a zip of the files, and how many they will be. Photos are compressed already, so it only stores."""
    archive = ZipStream(sized=True)
    for name, path in zip(safe_names(list(files)), files.values(), strict=True):
        archive.add_path(path, name, recurse=False)
    return iter(archive), len(archive)


def safe_names(ids: Sequence[str]) -> list[str]:
    """A relative path for each id, below the folder that all share. No two differ only in case.

    >>> safe_names(["trip/a.jpg", "trip/A.JPG", "trip/../../b?.jpg", "trip/day/con.jpg"])
    ['a.jpg', 'A (2).JPG', 'b_.jpg', 'day/con_.jpg']
    """
    paths = [_parts(id_) for id_ in ids]
    shared = len(PurePosixPath(posixpath.commonpath(["/".join(path[:-1]) for path in paths] or [""])).parts)
    paths = [path[shared:] for path in paths]
    taken = {"/".join(path[:depth]).casefold() for path in paths for depth in range(1, len(path))}
    numbers: dict[str, Iterator[int]] = {}
    names = []
    for path in paths:
        wanted = PurePosixPath(*path)
        name = str(wanted)
        while name.casefold() in taken:
            number = next(numbers.setdefault(str(wanted).casefold(), count(2)))
            name = str(wanted.with_stem(f"{wanted.stem} ({number})"))
        taken.add(name.casefold())
        names.append(name)
    return names


def _parts(id_: str) -> list[str]:
    parts = [_safe(part) for part in re.split(r"[/\\]", composed(id_)) if part.strip(". ")]
    return parts[-DEEPEST:] or ["photo"]


def _safe(name: str) -> str:
    name = "".join(letter if letter.isprintable() else "_" for letter in name).strip(". ")
    suffix = PurePosixPath(name).suffix
    suffix = suffix if len(suffix.encode()) <= LONGEST_SUFFIX else ""
    stem = name.removesuffix(suffix).encode()[:LONGEST_NAME].decode(errors="ignore")
    return sanitize_filename(stem + suffix, replacement_text="_") or "_"
