"""One look at the photo folders, which publishes what has moved or gone and tells what must be encoded."""

import logging
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stream_app.catalog.tables import COPY_FOLDERS, FOLDERS
from stream_app.core import clock
from stream_app.core.events import Event, PhotoFound, PhotoLost
from stream_app.core.photos import FileLeft, FolderAdded
from stream_app.library.library import Library
from stream_app.library.publishing import publish
from stream_app.photos.copy_folders import without_copies
from stream_app.photos.folders import Photo, moved_prefixes, new_prefixes, photos_in
from stream_app.photos.identity import concealment
from stream_app.photos.indexed_files import IndexedFiles
from stream_app.photos.scope import Scope
from stream_app.photos.survey import Survey, led_by_moved_twins, survey
from workers.indexer.watchlist import Watchlist

logger = logging.getLogger(__name__)


class Scan(NamedTuple):
    """Each folder's photos, those that are new or changed, and the cause for each path that was passed over.

    `unplaced` has the paths of the `unread` photos until they are read. Their ids may still be other photos'.
    """

    photos: dict[Path, list[Photo]]
    unread: list[Photo]
    skipped: dict[Path, str]
    indexed: IndexedFiles
    unplaced: set[Path]


def scan(
    library: Library, watchlist: Watchlist, folders: Sequence[Path], scope: Scope, only: Collection[Path] | None
) -> Scan:
    """Looks at what is in the `scope` of the folders. With `only` some files, nothing counts as gone."""
    indexed = IndexedFiles(library.store)
    prefixes = _prefixes(library, watchlist, folders, indexed)
    copy_folders = COPY_FOLDERS.scan(library.store).values()
    skipped: dict[Path, str] = {}
    outermost = [folder for folder in folders if not any(parent in folders for parent in folder.parents)]
    photos: dict[Path, list[Photo]] = {folder: [] for folder in folders}
    for folder in folders:
        if scope.leads_into(folder) and (folder in outermost or folder.is_dir()):
            # A folder inside another is read by its own rules.
            excluded = None if only else watchlist.exclusions(folder, folders)
            own = list(photos_in(folder, prefixes, skipped.__setitem__, indexed, only, scope=scope, excluded=excluded))
            own = own if only else without_copies(own, folder, copy_folders, indexed)
            photos[folder] = led_by_moved_twins(own, indexed)
    listed = (file for own in photos.values() for photo in own for file in photo.files)
    if not only and watchlist.restore_exclusions(folders, listed):
        return scan(library, watchlist, folders, scope, only)

    # A drive that is unplugged leaves an empty folder, or none.
    bare = (folder for folder in outermost if scope.leads_into(folder) and not photos[folder])
    unplugged = Scope(folder for folder in bare if not any(photos_in(folder, prefixes, lambda *_: None)))
    unreadable = Scope(skipped)

    def is_away(path: str) -> bool:
        return path in unreadable or (path in unplugged and not os.path.lexists(path))

    changes = survey([photo for own in photos.values() for photo in own], indexed, Scope() if only else scope, is_away)
    _record(library, changes, indexed)
    if changes.lost:
        logger.info("Photos that have left their folders, and are hidden until they return: %d", len(changes.lost))
    skipped |= {photo.path: f"another image has the id {photo.id!r}; rename the file" for photo in changes.clashing}
    clashing = {photo.id for photo in changes.clashing}
    photos = {folder: [photo for photo in own if photo.id not in clashing] for folder, own in photos.items()}
    return Scan(photos, changes.unread, skipped, indexed, {photo.path for photo in changes.unread})


def known_prefixes(library: Library) -> dict[Path, str]:
    return {Path(os.fsdecode(path)): prefix for prefix, path in FOLDERS.scan(library.store).items()}


def _record(library: Library, changes: Survey, indexed: IndexedFiles) -> None:
    """Publishes what has been found and lost, and notes it."""
    events: list[Event] = []
    for found in changes.found:
        events += [
            found,
            *concealment(indexed, found.id, found.key, [found.key, *indexed.with_digest(found.source.digest)]),
        ]
    now = clock.stamp()
    for lost in changes.lost:
        events += [lost, FileLeft(key=lost.key, time=now)]
        indexed.departures[lost.key] = now
    if events:
        publish(library, events)
    for event in events:
        if isinstance(event, PhotoFound | PhotoLost):
            indexed.note(event)


def _prefixes(
    library: Library, watchlist: Watchlist, folders: Sequence[Path], indexed: IndexedFiles
) -> Mapping[Path, str]:
    """The prefix of every folder. Those of new folders are published."""
    known = known_prefixes(library)
    if all(known.keys() & {folder, *folder.parents} for folder in folders):
        return known
    sizes = {Path(indexed.paths[key]): source.size for key, source in indexed.sources.items()}
    added = moved_prefixes(known, folders, sizes)
    for new, prefix in added.items():
        watchlist.move(next(old for old in known if known[old] == prefix), new)
    # The ids of restored photos take no prefix away, as their own folder may be the one that comes now.
    ids = [image.id for key, image in indexed.images.items() if indexed.paths.get(key) != ""]
    added |= new_prefixes(known | added, folders, ids)
    if added:
        publish(library, [FolderAdded(path=os.fsencode(path), prefix=prefix) for path, prefix in added.items()])
    return known | added
