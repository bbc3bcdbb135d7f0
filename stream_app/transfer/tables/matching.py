"""Which image a table means by a name that is not an id, such as a full path or a file's name alone."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

_EXTENSION = re.compile(r"(?i)(?<=[^/])\.[a-z][a-z\d]{1,3}\Z")
_FULL = re.compile(r"(?i)[/~]|[a-z]+:/")


class Matches(NamedTuple):
    """By name: the id that it stands for or will stand for, if that differs from it, or else why it is `ambiguous`."""

    ids: dict[str, str]
    ambiguous: dict[str, str]


def match_images(names: Collection[str], files: Mapping[str, str | None]) -> Matches:
    """The images of a table's `names`. `files` has each image's id, with the path of its file if it has one.

    A name and an image match if one's path is the end of the other's. Folders that differ never match, since a camera
    gives the same file name to many photos.

    >>> match_images(["a.jpg", "C:/photos/2024/b.jpg", "2025/a.jpg"], {"2024/a.jpg": None, "2024/b.jpg": None}).ids
    {'a.jpg': '2024/a.jpg', 'C:/photos/2024/b.jpg': '2024/b.jpg'}
    """
    matches = Matches({}, {})
    if not files or all(name in files for name in names):
        return matches
    paths = {name: _plain(name) for name in names}
    index = _Index(files, set(paths.values()))
    roots = {root for path in paths.values() if (root := index.root_shown_by(path)) is not None}
    has_backslashes = any("\\" in id_ for id_ in files)
    claims: dict[str, tuple[str, str]] = {}
    for name, path in paths.items():
        if name in files:
            continue
        found = index.named(path) or index.ending_in(path)
        if not found and _EXTENSION.search(path):
            root = index.own_root(path) or next((root for root, _ in _splits(path) if root in roots), "")
            found = index.named(path.removeprefix(root))
            folder = posixpath.basename(root.rstrip("/"))
            if found:
                first_folder, first = claims.setdefault(found[0], (folder, name))
                if folder != first_folder:
                    matches.ambiguous[name] = f"image {name!r} and {first!r} could each be {found[0]!r}; write its id"
            elif not has_backslashes:
                # The id that it will have, so that the row finds its image when that arrives.
                found = [_slashed(name).split("/", root.count("/"))[-1] if root else name.replace("\\", "/")]
        if len(found) > 1:
            matches.ambiguous[name] = f"image {name!r} could be {found[0]!r} or {found[1]!r}; write the whole id"
        elif found and found[0] != name:
            matches.ids[name] = found[0]
    return matches


class _Index:
    """The images by their ids and paths, and by the ends of those that are among the `wanted` paths."""

    def __init__(self, files: Mapping[str, str | None], wanted: set[str]) -> None:
        self._files = files
        self._is_flat = not any("/" in _slashed(id_) for id_ in files)
        self._roots: set[str] = set()
        self._whole: defaultdict[str, list[str]] = defaultdict(list)
        self._stems: defaultdict[str, list[str]] = defaultdict(list)
        self._ends: defaultdict[str, list[str]] = defaultdict(list)
        for id_, file in files.items():
            short = _plain(id_)
            full = _plain(file) if file else short
            if full.endswith(f"/{short}"):
                self._roots.add(full.removesuffix(short))
            for path in {short, full}:
                self._whole[path].append(id_)
                self._stems[_stem(path)].append(id_)
            if _EXTENSION.search(full):
                for end in {end for path in (short, full, _stem(full)) for _, end in _splits(path)} & wanted:
                    self._ends[end].append(id_)

    def named(self, path: str) -> list[str]:
        """The images with this id or this file. Either side may lack the extension."""
        return self._whole.get(path) or self._stems.get(path) or self._whole.get(_stem(path), [])

    def ending_in(self, path: str) -> list[str]:
        return self._ends.get(path, [])

    def own_root(self, path: str) -> str | None:
        """The library's folder that the path lies in."""
        return max((root for root, _ in _splits(path) if root in self._roots), key=len, default=None)

    def root_shown_by(self, path: str) -> str | None:
        """What comes before the longest id that the path ends in, if that can be where the table's ids start."""
        if self.own_root(path):
            return None
        for root, end in _splits(path):
            if found := self.named(end):
                # Beside a.jpg, 2025/a.jpg may as well be a photo that is yet to come.
                may_come = self._files[found[0]] or not ("/" in end or self._is_flat)
                return None if root and may_come and not _FULL.match(path) else root
        return None


def _slashed(name: str) -> str:
    path = unquote(name.removeprefix("file://")) if "://" in name else name
    return re.sub(r"\A(\.\./)+", "", posixpath.normpath(path.replace("\\", "/")))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", _slashed(name))


def _stem(path: str) -> str:
    return _EXTENSION.sub("", path)


def _splits(path: str) -> Iterator[tuple[str, str]]:
    """Each way to part the path into leading folders and the rest, the longest rest first."""
    if not _FULL.match(path):
        yield "", path
    for slash in re.finditer("/", path):
        yield path[: slash.end()], path[slash.end() :]
