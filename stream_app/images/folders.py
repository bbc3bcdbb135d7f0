"""Photo folders: which files are in them, and the id of each."""

import itertools
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.images.decoding import SUFFIXES

# Thumbnails and wastebaskets that systems keep among photos. Names that start with a dot are left out too.
_NOT_PHOTOS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "__MACOSX"}


class Photo(NamedTuple):
    id: str
    path: Path
    size: int
    modified: int


def new_prefixes(known: Mapping[Path, str], folders: Sequence[Path], ids: Collection[str]) -> dict[Path, str]:
    """A prefix for each folder that is not in a known one: empty for a lone first one, or a unique name.

    >>> list(new_prefixes({Path("/a"): ""}, [Path("/a/b"), Path("/x/trip")], ["trip/1.jpg"]).values())
    ['trip 2/']
    """
    new = [
        folder
        for folder in dict.fromkeys(folders)
        if folder not in known and not any(parent in known or parent in folders for parent in folder.parents)
    ]
    if not known and len(new) == 1:
        return {new[0]: ""}
    taken = {id_.partition("/")[0] + "/" for id_ in (*ids, *known.values())} if new else set()
    unprefixed = [folder for folder, prefix in known.items() if not prefix]
    prefixes = {}
    for folder in new:
        name = _printable(folder.name) or "photos"
        names = itertools.chain([f"{name}/"], (f"{name} {number}/" for number in itertools.count(2)))
        free = (each for each in names if each not in taken and not any((f / each).exists() for f in unprefixed))
        prefixes[folder] = next(free)
        taken.add(prefixes[folder])
    return prefixes


def photos_in(folder: Path, prefixes: Mapping[Path, str], skip: Callable[[Path, str], None]) -> Iterator[Photo]:
    """Links to folders are not followed, as they can lead in circles or out of what was asked for."""

    def unreadable(error: OSError) -> None:
        skip(Path(error.filename), error.strerror or str(error))

    for place, folders, files in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_PHOTOS]
        here = Path(place)
        root = next(each for each in (here, *here.parents) if each in prefixes)
        for path in (here / name for name in files if not name.startswith(".")):
            if path.suffix.lower() not in SUFFIXES:
                continue
            try:
                status = path.stat()
            except OSError as error:
                unreadable(error)
                continue
            if path.is_file():
                id_ = prefixes[root] + _printable(path.relative_to(root).as_posix())
                yield Photo(id_, path, status.st_size, status.st_mtime_ns)


def _printable(name: str) -> str:
    """A file's name can hold bytes that are not text; an id spells them out."""
    return os.fsencode(name).decode(errors="backslashreplace")
