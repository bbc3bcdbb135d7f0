"""The matching of an archive's photo folders with those that are named after a restore, wherever they now are.

A folder is recognized only among the files that a scan has listed anyway, so an archive makes the service read no path.
"""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.core.photos import FolderRestored
from stream_app.core.spelling import composed
from stream_app.photos.files import File, cached_digest
from stream_app.photos.scope import relocated


class Match(NamedTuple):
    """A restored folder and the `place` where it seems to be. Unless that `is_certain`, it is still looked for."""

    folder: FolderRestored
    place: Path
    is_certain: bool


class _Evidence(NamedTuple):
    """What speaks for a restored folder being at a place, the weightiest first. `files` are of its sample."""

    has_most_files: bool
    has_any_file: bool
    has_its_path: bool
    has_its_name: bool
    files: int


def matches(restored: Sequence[FolderRestored], named: Collection[Path], files: Iterable[File]) -> list[Match]:
    """The places of the restored folders that are still looked for, given the `files` in the `named` folders.

    A place may lie above or below a named folder. Where several folders fit one place equally, all of them match.
    """
    by_size = defaultdict(list)
    for file in files:
        by_size[file.size].append(file)
    candidates: dict[Path, dict[FolderRestored, _Evidence]] = defaultdict(dict)
    for folder in restored:
        for place, evidence in _candidates(folder, named, by_size).items():
            candidates[place][folder] = evidence
    found = []
    for place, rivals in candidates.items():
        best = max(rivals.values())
        paths = {folder.path for folder, evidence in rivals.items() if evidence == best}
        is_certain = best.has_most_files and len(paths) == 1
        found += [
            Match(folder, place, is_certain or (place in named and not folder.sample))
            for folder in rivals
            if folder.path in paths and not folder.is_found
        ]
    return found


def patterns_for(named: Path, match: Match) -> list[str]:
    """A restored folder's exclusions, as those of a named folder that is at, in or above its place."""
    patterns = []
    for pattern in map(os.fsdecode, match.folder.excluded):
        if os.sep in pattern or named.is_relative_to(match.place):
            patterns += relocated(pattern, Path(os.fsdecode(match.folder.path)), match.place)
        else:
            place = Path(glob.escape(str(match.place)))
            patterns += [str(match.place / pattern), str(place / pattern), str(place / "*" / pattern)]
    return patterns


def _candidates(
    folder: FolderRestored, named: Collection[Path], by_size: dict[int, list[File]]
) -> dict[Path, _Evidence]:
    """The places that hold files of a folder's sample, or else the named folders that have its name or lie in it."""
    old = Path(os.fsdecode(folder.path))
    counts = Counter[Path]()
    for sample in folder.sample:
        below = composed(os.sep + os.fsdecode(sample.path))
        for file in by_size.get(sample.size, ()):
            if composed(str(file.path)).endswith(below) and cached_digest(file) == sample.digest:
                counts[file.path.parents[below.count(os.sep) - 1]] += 1
    most = [place for place, count in counts.items() if 2 * count > len(folder.sample)]
    by_name = [each for each in named if each.name == old.name]
    by_path = [old for each in named if each.is_relative_to(old) or old.is_relative_to(each)]
    return {
        place: _Evidence(place in most, place in counts, place == old, place.name == old.name, counts[place])
        for place in most or [*counts, *by_name, *by_path]
    }
