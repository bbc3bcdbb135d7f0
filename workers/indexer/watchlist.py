"""The folders that a library remembers, each with its rules."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from stream_app.catalog.tables import RESTORED_FOLDERS, WATCHES
from stream_app.core.photos import FolderForgotten, FolderWatched
from stream_app.core.spelling import composed
from stream_app.library.library import Library
from stream_app.library.publishing import publish
from stream_app.photos.files import File
from stream_app.photos.restored_folders import matches, patterns_for
from stream_app.photos.scope import Exclusions, anchored, relocated
from stream_app.photos.stars import StarRules

logger = logging.getLogger(__name__)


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
        self._exclude(watch, [anchored(pattern, folder) for pattern in excluded])

    def include(self, path: Path) -> None:
        """Takes back the removal of a file or folder."""
        pattern = composed(str(path))
        for watch in list(self._watches.values()):
            excluded = tuple(each for each in watch.excluded if composed(os.fsdecode(each)) != pattern)
            if excluded != watch.excluded:
                included = tuple(dict.fromkeys([*watch.included, os.fsencode(pattern)]))
                self._put(watch.replace(excluded=excluded, included=included))

    def remove(self, path: Path) -> None:
        """Forgets the folders at and below a path, and excludes it from those above."""
        for folder, watch in list(self._watches.items()):
            if folder.is_relative_to(path):
                self._forget(folder)
            elif path.is_relative_to(folder):
                self._exclude(watch, [str(path)])

    def move(self, old: Path, new: Path) -> None:
        """Gives a folder that has moved the exclusions that it had."""
        if old in self._watches and new in self._watches:
            patterns = map(os.fsdecode, self._watches[old].excluded)
            self._exclude(self._watches[new], [each for pattern in patterns for each in relocated(pattern, old, new)])
            self._forget(old)

    def restore_exclusions(self, folders: Collection[Path], files: Iterable[File]) -> bool:
        """Gives these folders, which hold the `files`, what archives excluded from them. Tells whether any was new."""
        restored = list(RESTORED_FOLDERS.scan(self._library.store).values())
        if all(each.is_found for each in restored):
            return False
        before = dict(self._watches)
        named = [folder for folder in folders if folder in before]
        for match in matches(restored, named, files):
            related = [each for each in named if each.is_relative_to(match.place) or match.place.is_relative_to(each)]
            for folder in related:
                watch = self._watches[folder]
                patterns = patterns_for(folder, match)
                self._exclude(watch, [each for each in patterns if os.fsencode(composed(each)) not in watch.included])
            if match.is_certain and any(map(match.place.is_relative_to, related)):
                publish(self._library, [match.folder.replace(is_found=True)])
        for folder in named:
            if self._watches[folder] != before[folder]:
                logger.info("Restored the exclusions of %r from an archive", str(folder))
        return self._watches != before

    def _exclude(self, watch: FolderWatched, patterns: Sequence[str]) -> None:
        self._put(watch.replace(excluded=tuple(dict.fromkeys([*watch.excluded, *map(os.fsencode, patterns)]))))

    def _put(self, watch: FolderWatched) -> None:
        folder = Path(os.fsdecode(watch.path))
        if self._watches.get(folder) != watch:
            publish(self._library, [watch])
            self._watches[folder] = watch

    def _forget(self, folder: Path) -> None:
        publish(self._library, [FolderForgotten(path=os.fsencode(folder))])
        del self._watches[folder]
