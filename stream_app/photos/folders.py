"""Photo folders: which files are in them, and the id of each."""

import itertools
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.images import raw
from stream_app.images.decoding import FORMATS, SUFFIXES
from stream_app.photos.takeout import takeout_names

# Thumbnails and wastebaskets that systems keep among photos. Names that start with a dot are left out too.
_NOT_PHOTOS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "__MACOSX"}
_WANTED = {*SUFFIXES, ".xmp"}
_FROM_CAMERAS = {*raw.SUFFIXES, *FORMATS["JPEG"], *FORMATS["HEIF"]}


Skip = Callable[[Path, str], None]
"""Is told of a file or folder that cannot be read, and why."""


class File(NamedTuple):
    """A file's path, its size, and the times of its last change in nanoseconds.

    A program can put `modified` back, but not `changed`, which is the system's ctime.
    """

    path: Path
    size: int
    modified: int
    changed: int = 0


class Photo(NamedTuple):
    """One shot in a folder, with all its files.

    `twins` are the same shot in another format, as a RAW is to its JPEG. `sidecars` are XMP, or Takeout's JSON.
    """

    id: str
    path: Path
    size: int
    modified: int
    changed: int = 0
    twins: tuple[File, ...] = ()
    sidecars: tuple[File, ...] = ()

    @property
    def files(self) -> list[File]:
        return [File(self.path, self.size, self.modified, self.changed), *self.twins, *self.sidecars]

    @property
    def pictures(self) -> list[Path]:
        return [self.path, *(twin.path for twin in self.twins)]

    @property
    def stamp(self) -> str:
        """Changes when any of its files does."""
        return " ".join(f"{file.size}:{file.modified}:{file.changed}" for file in self.files)

    @property
    def touched(self) -> int:
        return max(file.modified for file in self.files)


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


def moved_prefixes(known: Mapping[Path, str], folders: Sequence[Path], sizes: Mapping[Path, int]) -> dict[Path, str]:
    """The prefixes of known folders that have moved to one of these. `sizes` has the files that were indexed."""
    moved: dict[Path, str] = {}
    for old in (folder for folder in known if set(folders) - known.keys() and not folder.exists()):
        sample = list(itertools.islice((path for path in sizes if path.is_relative_to(old)), 50))
        for new in set(folders) - known.keys() - moved.keys():
            copies = {path: new / path.relative_to(old) for path in sample}
            same = sum(copy.is_file() and copy.stat().st_size == sizes[path] for path, copy in copies.items())
            if 2 * same > len(sample):
                moved[new] = known[old]
                break
    return moved


def photos_in(
    folder: Path,
    prefixes: Mapping[Path, str],
    skip: Skip,
    held: Collection[Path] = (),
    only: Collection[Path] | None = None,
) -> Iterator[Photo]:
    """The photos below a folder.

    Links to folders are not followed, as they can lead in circles or out of what was asked for.

    Of a RAW and its JPEG, the one that the library has `held` stands for both, or else the JPEG.
    """

    def unreadable(error: OSError) -> None:
        skip(Path(error.filename), error.strerror or str(error))

    for place, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not (only or name.startswith(".") or name in _NOT_PHOTOS)]
        here = Path(place)
        shots = defaultdict(list)
        json_files = {}
        root = next(each for each in (here, *here.parents) if each in prefixes)
        for path in (here / name for name in names if not name.startswith(".")):
            try:
                if path.suffix.lower() in _WANTED or path.suffix == ".json":
                    status = path.stat()
                    file = File(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                    if stat.S_ISREG(status.st_mode) and path.suffix == ".json":
                        json_files[path.name] = file
                    elif stat.S_ISREG(status.st_mode):
                        shots[_shot(path)].append(file)
            except OSError as error:
                unreadable(error)
        for files in shots.values():
            for file, twins, sidecars in _sorted_out(files, held):
                if only is None or any(each.path in only for each in (file, *twins)):
                    id_ = prefixes[root] + _printable(file.path.relative_to(root).as_posix())
                    yield Photo(id_, *file, twins, sidecars + _takeout_files((file, *twins), json_files))


def _takeout_files(pictures: Sequence[File], json_files: Mapping[str, File]) -> tuple[File, ...]:
    names = (name for each in pictures if json_files for name in takeout_names(each.path.name))
    return tuple(json_files[name] for name in dict.fromkeys(names) if name in json_files)


def _shot(path: Path) -> str:
    """The name that the files of one shot have in common: `a` for a.jpg, A.CR3, a.xmp and a.jpg.xmp."""
    name = Path(path.name.lower().removesuffix(".xmp"))
    return name.stem if name.suffix in _WANTED else name.name


def _sorted_out(files: list[File], held: Collection[Path]) -> Iterator[tuple[File, tuple[File, ...], tuple[File, ...]]]:
    sidecars = sorted((file for file in files if file.path.suffix.lower() == ".xmp"), key=lambda file: -file.modified)
    pictures = sorted(set(files) - set(sidecars))
    pairs = [file for file in pictures if file.path.suffix.lower() in _FROM_CAMERAS]
    pairs = pairs if any(raw.is_raw(file.path.name) for file in pairs) else []
    pairs.sort(key=lambda file: (file.path not in held, raw.is_raw(file.path.name)))
    for first, *twins in filter(None, [pairs, *([file] for file in pictures if file not in pairs)]):
        names = {first.path.stem.lower(), *(file.path.name.lower() for file in (first, *twins))}
        yield first, tuple(twins), tuple(file for file in sidecars if file.path.stem.lower() in names)


def _printable(name: str) -> str:
    """A file's name can hold bytes that are not text; an id spells them out."""
    return os.fsencode(name).decode(errors="backslashreplace")
