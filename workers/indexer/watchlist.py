"""The folders that a library remembers, each with its rules."""

import os
from collections.abc import Sequence
from pathlib import Path

from stream_app.core.folders import FolderForgotten, FolderWatched
from stream_app.ingest.publishing import publish
from stream_app.photos.scope import Exclusions, anchored
from stream_app.photos.stars import StarRules
from stream_app.state.library import Library
from stream_app.state.tables.images import WATCHES


class Watchlist:
    """The remembered folders as the store had them, with the changes that were made here since."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._watches = {Path(os.fsdecode(each.path)): each for each in WATCHES.scan(library.store).values()}

    @property
    def rules(self) -> dict[Path, StarRules]:
        return {
            folder: StarRules(user=watch.user, unstarred_low=watch.unstarred_low, is_guess=watch.is_guess)
            for folder, watch in self._watches.items()
        }

    def exclusions(self, folder: Path, others: Sequence[Path] = ()) -> Exclusions:
        """What is left out of a folder, by its own patterns and by those of the folders above it, and the `others`."""
        watches = (self._watches[each] for each in (folder, *folder.parents) if each in self._watches)
        return Exclusions((os.fsdecode(pattern) for watch in watches for pattern in watch.excluded), others)

    def add(self, folder: Path, rules: StarRules, excluded: Sequence[str], sets_owner: bool) -> None:
        """Remembers a folder. One that is known keeps whatever is not said anew."""
        self.include(folder)
        watch = self._watches.get(folder) or FolderWatched(path=os.fsencode(folder), user=rules.user, is_guess=True)
        if sets_owner or watch.is_guess:
            watch = watch.replace(user=rules.user, is_guess=rules.is_guess)
        if rules.unstarred_low is not None:
            watch = watch.replace(unstarred_low=rules.unstarred_low)
        self._exclude(watch, [os.fsencode(anchored(pattern, folder)) for pattern in excluded])

    def include(self, path: Path) -> None:
        """Takes back the removal of a file or folder."""
        pattern = os.fsencode(path)
        for watch in [watch for watch in self._watches.values() if pattern in watch.excluded]:
            self._put(watch.replace(excluded=tuple(each for each in watch.excluded if each != pattern)))

    def remove(self, path: Path) -> None:
        """Forgets the folders at and below a path, and excludes it from those above."""
        for folder, watch in list(self._watches.items()):
            if folder.is_relative_to(path):
                self._forget(folder)
            elif path.is_relative_to(folder):
                self._exclude(watch, [os.fsencode(path)])

    def move(self, old: Path, new: Path) -> None:
        """Gives a folder that has moved the exclusions that it had."""
        if old in self._watches and new in self._watches:
            before, after = os.fsencode(f"{old}{os.sep}"), os.fsencode(f"{new}{os.sep}")
            self._exclude(self._watches[new], [each.replace(before, after, 1) for each in self._watches[old].excluded])
            self._forget(old)

    def _exclude(self, watch: FolderWatched, patterns: Sequence[bytes]) -> None:
        self._put(watch.replace(excluded=tuple(dict.fromkeys([*watch.excluded, *patterns]))))

    def _put(self, watch: FolderWatched) -> None:
        folder = Path(os.fsdecode(watch.path))
        if self._watches.get(folder) != watch:
            publish(self._library, [watch])
            self._watches[folder] = watch

    def _forget(self, folder: Path) -> None:
        publish(self._library, [FolderForgotten(path=os.fsencode(folder))])
        del self._watches[folder]
