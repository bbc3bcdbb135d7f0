"""The parts of the photo folders that one reading covers, and those that the user has left out."""

import fnmatch
import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from stream_app.core.spelling import composed
from stream_app.images.decoding import SUFFIXES


def shot_name(name: str) -> str:
    """The name that the files of one shot have in common.

    >>> {shot_name(name) for name in ("a.jpg", "A.CR3", "a.xmp", "a.jpg.xmp")}
    {'a'}
    """
    name = name.lower().removesuffix(".xmp")
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


class Scope:
    """Whole folders, and single shots with all their files. It takes paths as text, which is many times quicker."""

    def __init__(self, folders: Iterable[Path] = (), files: Iterable[Path] = ()) -> None:
        folders = list(folders)
        self._trees = {str(folder) for folder in folders}
        self._shots: dict[str, set[str]] = defaultdict(set)
        self._above = {folder.parent for folder in folders}
        self._whole: dict[str, bool] = {}
        for file in files:
            self._shots[str(file.parent)].add(shot_name(file.name))
            self._above.add(file.parent)
        self._above |= {parent for folder in self._above for parent in folder.parents}

    def leads_into(self, folder: Path) -> bool:
        """Whether any of it is in or below a folder."""
        return folder in self._above or self._has_all_of(str(folder))

    def __contains__(self, path: str) -> bool:
        folder, _, name = path.rpartition(os.sep)
        if self._has_all_of(folder) or path in self._trees:
            return True
        return folder in self._shots and shot_name(name) in self._shots[folder]

    def _has_all_of(self, folder: str) -> bool:
        if folder not in self._whole:
            self._whole[folder] = any(str(each) in self._trees for each in (folder, *Path(folder).parents))
        return self._whole[folder]


def anchored(pattern: str, folder: Path) -> str:
    """A pattern as `Exclusions` takes it. One with several parts is a path from the folder."""
    return str(folder / pattern) if os.sep in pattern else pattern


def relocated(pattern: str, old: Path, new: Path) -> list[str]:
    """The patterns that leave the same out of a folder after it has moved. Its new path has no wildcards.

    >>> relocated("/old/a/*.png", Path("/old"), Path("/[new]"))
    ['/[new]/a/*.png', '/[[]new]/a/*.png']
    """
    for start in str(old), glob.escape(str(old)):
        if composed(pattern).startswith(start := composed(start.rstrip(os.sep) + os.sep)):
            below = composed(pattern).removeprefix(start)
            return [str(Path(each) / below) for each in dict.fromkeys([str(new), glob.escape(str(new))])]
    return [pattern]


class Exclusions:
    """Patterns of files and folders to leave out. Each is a name or a whole path, and may have a shell's wildcards.

    >>> excluded = Exclusions(["*.png", "/photos/[old]"])
    >>> [path in excluded for path in ("/photos/a/b.PNG", "/photos/[old]", "/photos/a/[old]")]
    [True, True, False]
    """

    def __init__(self, patterns: Iterable[str] = (), paths: Iterable[Path] = ()) -> None:
        patterns = [composed(pattern) for pattern in patterns]
        self._exact = {*patterns, *(composed(str(path)) for path in paths)}
        wild = [fnmatch.translate(each) for each in patterns if any(sign in each for sign in "*?[")]
        names = [each for each in wild if re.escape(os.sep) not in each]
        self._names = re.compile("|".join(names) or "(?!)", re.IGNORECASE)
        self._paths = re.compile("|".join(each for each in wild if each not in names) or "(?!)", re.IGNORECASE)

    def __contains__(self, path: str) -> bool:
        if not self._exact:
            return False
        path = composed(path)
        name = path.rpartition(os.sep)[2]
        return path in self._exact or name in self._exact or bool(self._names.match(name) or self._paths.match(path))
