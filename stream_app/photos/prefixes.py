"""The prefixes that keep the ids of one folder's photos apart from another's."""

import itertools
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path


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


def printable(name: str) -> str:
    """A file's name as an id. It can hold bytes that are not text, which are spelled out."""
    return os.fsencode(name).decode(errors="backslashreplace")
