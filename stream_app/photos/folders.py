"""Photo folders: which files are in them, and the id of each."""

import itertools
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from stream_app.core.disk import IN_THE_CLOUD, is_in_the_cloud
from stream_app.core.errors import InvalidInputError
from stream_app.images import raw
from stream_app.images.decoding import FORMATS, SUFFIXES
from stream_app.images.formats import HEAD_BYTES, Format, format_of
from stream_app.photos import apple, not_photos
from stream_app.photos.files import File, file_at
from stream_app.photos.likeness import are_twins
from stream_app.photos.scope import Exclusions, Scope, shot_name
from stream_app.photos.takeout import is_in_the_bin, takeout_names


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
        name = printable(folder.name) or "photos"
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


def as_known(path: Path, known: Iterable[Path]) -> Path:
    """A path in the spelling of the known folder that it is in or above, on a disk that ignores case."""
    for folder in known:
        depth = min(len(folder.parts), len(path.parts))
        theirs, own = Path(*folder.parts[:depth]), Path(*path.parts[:depth])
        with suppress(OSError):
            if str(theirs).casefold() == str(own).casefold() and theirs.samefile(own):
                return theirs.joinpath(*path.parts[depth:])
    return path


def printable(name: str) -> str:
    """A file's name as an id. It can hold bytes that are not text, which are spelled out."""
    return os.fsencode(name).decode(errors="backslashreplace")


_WANTED = {*SUFFIXES, ".xmp"}
_ICLOUD_STUB = re.compile(r"\.(.+)\.icloud")  # what macOS left in a file's place before version 14
_JUNCTION = 0xA0000003
# Formats of photos that begin with no signature of their own.
_UNSIGNED = {".tga": "Targa", ".pcd": "Photo CD", ".eip": "Capture One EIP", ".pxd": "Pixelmator"}
_FROM_CAMERAS = {*raw.SUFFIXES, *FORMATS["JPEG"], *FORMATS["HEIF"]}


Skip = Callable[[Path, str], None]
"""Is told of a file or folder that cannot be read, and why."""


class Photo(NamedTuple):
    """One shot in a folder, with all its files.

    `twins` are the same shot in another format, as a RAW is to its JPEG. `sidecars` are XMP, or Takeout's JSON.
    `borrows_xmp` means that `a.xmp`, if it is among them, is first of all another photo's of the same name.
    """

    id: str
    path: Path
    size: int
    modified: int
    changed: int = 0
    twins: tuple[File, ...] = ()
    sidecars: tuple[File, ...] = ()
    borrows_xmp: bool = False

    @property
    def file(self) -> File:
        return File(self.path, self.size, self.modified, self.changed)

    @property
    def files(self) -> list[File]:
        return [self.file, *self.twins, *self.sidecars]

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

    def by_its_twin(self) -> "Photo":
        """The same shot with its first twin standing for it, for when its own file is broken."""
        twin, *others = self.twins
        return self.led_by(twin)._replace(twins=tuple(others))

    def led_by(self, twin: File) -> "Photo":
        """The same shot with one of its twins standing for it."""
        others = (file for file in (self.file, *self.twins) if file != twin)
        id_ = self.id.removesuffix(printable(self.path.name)) + printable(twin.path.name)
        return self._replace(id=id_, twins=tuple(others), **twin._asdict())


def photos_in(
    folder: Path,
    prefixes: Mapping[Path, str],
    skip: Skip,
    indexed: Container[Path] = (),
    only: Collection[Path] | None = None,
    *,
    scope: Scope | None = None,
    excluded: Exclusions | None = None,
) -> Iterator[Photo]:
    """The photos below a folder that are in the `scope`, or `only` some files.

    Links to folders are not followed, as they can lead in circles or out of what was asked for.

    Of a RAW and its JPEG, the one that the library has `indexed` stands for both, or else the JPEG.
    """
    scope = Scope(files=only) if only else scope or Scope([folder])
    excluded = excluded or Exclusions()

    def unreadable(error: OSError) -> None:
        skip(Path(error.filename), error.strerror or str(error))

    for place, folders, names in os.walk(folder, onerror=unreadable):
        here = Path(place)
        below = (here / name for name in not_photos.photo_folders(here, folders, names))
        entered = [each for each in below if scope.leads_into(each) and str(each) not in excluded]
        folders[:] = [each.name for each in entered if not _is_link(each)]
        _name_links(entered, prefixes, skip)
        for stub in filter(None, map(_ICLOUD_STUB.fullmatch, names)):
            if Path(stub[1]).suffix.lower() in _WANTED and str(here / stub[1]) not in excluded:
                skip(here / stub[1], IN_THE_CLOUD)
        start = place.rstrip(os.sep) + os.sep
        try:
            public = apple.without_private(here, not_photos.photo_files(here, names), named=folder)
        except apple.NoDatabaseError as error:
            # Were the folder itself named, what was indexed from it would count as away, and still be shown.
            skip(error.database, str(error))
            continue
        except InvalidInputError as error:
            skip(here, str(error))
            continue
        paths = [start + name for name in public]
        json_files = {path.removeprefix(start) for path in paths if path.endswith(".json")}
        shots = defaultdict(list)
        for file in _files((path for path in paths if path in scope and path not in excluded), skip):
            shots[shot_name(file.path.name)].append(file)
        root = next(each for each in (here, *here.parents) if each in prefixes)
        prefix = prefixes[root] + "".join(f"{printable(part)}/" for part in here.relative_to(root).parts)
        for files in shots.values():
            for number, (file, twins, sidecars) in enumerate(_sorted_out(files, indexed)):
                if only is None or any(each.path in only for each in (file, *twins)):
                    takeout = _takeout_files((file, *twins), json_files)
                    if not any(map(is_in_the_bin, takeout)):
                        yield Photo(prefix + printable(file.path.name), *file, twins, sidecars + takeout, number > 0)


def photos_of(files: Collection[Path]) -> dict[Path, Photo]:
    """The photo that each picture belongs to, as its folder is now. A file that has gone has none."""
    by_folder = defaultdict(set)
    for file in files:
        by_folder[file.parent].add(file)
    return {
        picture: photo
        for folder, own in by_folder.items()
        for photo in photos_in(folder, {folder: ""}, lambda path, cause: None, only=own)
        for picture in photo.pictures
    }


def is_picture(path: Path) -> bool:
    """Whether a file is named like a picture, or begins like one of any format."""
    file = file_at(path)
    return path.suffix.lower() in SUFFIXES or bool(file and _format_in(file))


@lru_cache(maxsize=2**16)
def _format_in(file: File) -> Format | None:
    """The format of a file whose suffix does not tell. Only its start is read, and only once."""
    if not (file.size and file.path.is_file()):
        return None
    with file.path.open("rb", buffering=0) as content:
        found = format_of(content.read(HEAD_BYTES))
    name = _UNSIGNED.get(file.path.suffix.lower())
    return found or (Format(name, is_supported=False) if name else None)


def _takeout_files(pictures: Sequence[File], json_files: Collection[str]) -> tuple[File, ...]:
    names = dict.fromkeys(name for each in pictures if json_files for name in takeout_names(each.path.name))
    paths = (pictures[0].path.with_name(name) for name in names if name in json_files)
    return tuple(file for path in paths if (file := file_at(path)) and not is_in_the_cloud(path.stat()))


def _is_link(folder: Path) -> bool:
    """Whether it is a link, or a junction on Windows, which `os.walk` would follow."""
    with suppress(OSError):
        status = folder.lstat()
        return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
    return False


def _name_links(folders: Iterable[Path], known: Iterable[Path], skip: Skip) -> None:
    for link in filter(_is_link, folders):
        target = link.resolve()
        if not any(map(target.is_relative_to, known)):
            skip(link, f"links to folders are not followed; add {target} itself, or pass --exclude")


def _files(paths: Iterable[str], skip: Skip) -> Iterator[File]:
    """The pictures and sidecars among these files."""
    for path in paths:
        is_wanted = path[path.rfind(".") :].lower() in _WANTED
        try:
            status = os.stat(path)  # noqa: PTH116
            if is_in_the_cloud(status):
                raise OSError(IN_THE_CLOUD)
            file = File(Path(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            found = None if is_wanted else _format_in(file)
        except OSError as error:
            if is_wanted:
                skip(Path(path), error.strerror or str(error))
            continue
        if found and not found.is_supported:
            skip(file.path, f"{found.name} is not a supported format; save a copy as JPEG, or pass --exclude")
        elif (is_wanted or found) and stat.S_ISREG(status.st_mode):
            yield file


def _sorted_out(
    files: list[File], indexed: Container[Path]
) -> Iterator[tuple[File, tuple[File, ...], tuple[File, ...]]]:
    """The photos among files of one name: each one's picture, its twins and its sidecars. A RAW's is first."""
    sidecars = sorted((file for file in files if file.path.suffix.lower() == ".xmp"), key=lambda file: -file.modified)
    pictures = sorted(file for file in files if file not in sidecars)
    negative = next((file for file in pictures if raw.is_raw(file.path.name)), None)
    rivals = [file for file in pictures if negative and file.path.suffix.lower() in _FROM_CAMERAS]
    pair = [file for file in rivals if negative and (file == negative or are_twins(file, negative))]
    pair.sort(key=lambda file: (file.path not in indexed, raw.is_raw(file.path.name)))
    for first, *twins in filter(None, [pair, *([file] for file in pictures if file not in pair)]):
        names = {file.path.name.lower() for file in (first, *twins)}
        # Beside a RAW file, a.xmp is the RAW's, and not that of a stranger with its name.
        if first in pair or first not in rivals:
            names.add(first.path.stem.lower())
        yield first, tuple(twins), tuple(file for file in sidecars if file.path.stem.lower() in names)
