"""The indexer, which publishes the changes in a library's photo folders. It only ever reads the folders."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Literal

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import IMAGES, SOURCES, STARS
from stream_app.core.cores import decoding_threads
from stream_app.core.events import Event, ImageLabelled, PhotoLost, PhotoMeasured, RatingEvent, StarsRead
from stream_app.core.photos import CopiesMade, FileLeft
from stream_app.encoders.encoder import Encoder
from stream_app.learners.status import until_learned
from stream_app.library.publishing import publish
from stream_app.photos.descriptions import with_sidecar_time
from stream_app.photos.folders import Photo, as_known
from stream_app.photos.identity import Identifier, Reading
from stream_app.photos.indexed_files import IndexedFiles
from stream_app.photos.rating_transfers import rating_transfers, surviving_copies
from stream_app.photos.scope import Scope
from stream_app.photos.stars import StarRules, owners_rules, star_events
from stream_app.storage.partitions import LIBRARY
from workers.indexer.index_requests import CopyRequest, IndexRequest, IndexRequests, RemoveRequest
from workers.indexer.measuring import Measurer
from workers.indexer.notifications import Notifications
from workers.indexer.reading import PhotoReader, additions
from workers.indexer.scanning import Scan, known_prefixes, scan
from workers.indexer.watchlist import Watchlist
from workers.runtime.console import progress_bar
from workers.runtime.supervisor import StopToken

PHOTOS_PER_MESSAGE = 16
MESSAGES_PER_STAR_READING = 32
# A network share sends no notifications, so the folders are also scanned: after this many seconds, or after twenty
# times what the last scan took.
RESCAN = 10.0

Watching = Literal["nothing", "named", "remembered"]
"""The folders that a process goes on watching: none, those that it is told of, or also those that the library knows."""

logger = logging.getLogger(__name__)


class Indexer:
    """The loop that watches photo folders, encodes new photos and reads their stars.

    `remaining` is 0 once the folders are fully read; `skipped` has the cause for each unreadable file.
    `excluded` and `sets_owner` are for the `folders` that are named at the start, as in an `IndexRequest`.
    """

    def __init__(
        self,
        replica: Replica,
        encoder: Encoder,
        folders: Mapping[Path, StarRules],
        index_requests: IndexRequests,
        uploads: Path,
        watching: Watching = "named",
        excluded: Sequence[str] = (),
        sets_owner: bool = False,
    ) -> None:
        self._library = replica.library
        self._watchlist = Watchlist(self._library)
        folders = {as_known(folder, self._watchlist.rules): rules for folder, rules in folders.items()}
        self._watching = watching
        self._watched = {*folders, *(self._watchlist.rules if watching == "remembered" else ())}
        self._named = [(folder, rules, excluded, sets_owner) for folder, rules in folders.items()]
        self.remaining = len(self._watched)
        self.skipped: dict[Path, str] = {}
        self.folders = dict(folders)
        self.measurer = Measurer(replica, encoder, uploads)
        self._replica = replica
        self._reader = PhotoReader(encoder, self._skip)
        self._index_requests = index_requests

    def run(self, stop: StopToken) -> None:
        """Serves requests and follows the folders, until it is stopped."""
        self._wait_until_learned(stop)
        self._watchlist = Watchlist(self._library)
        if self._watching == "remembered":
            self._watched |= self._watchlist.rules.keys()
        for named in self._named:
            self._watchlist.add(*named)
        self._named = []
        self.folders |= self._watchlist.rules
        due = 0.0
        with closing(Notifications()) as notifications:
            while stop.running():
                self._run_requests(stop)
                watched = {folder: rules for folder, rules in self.folders.items() if folder in self._watched}
                if notifications.follow(watched):
                    due = 0
                if watched and time.monotonic() >= due:
                    seconds = self.index(watched, stop, should_yield=self._is_wanted)
                    self._follow_watchlist()
                    due = 0 if self.remaining else time.monotonic() + max(RESCAN, 20 * seconds)
                elif changed := notifications.changed():
                    self.index(watched, stop, should_yield=self._is_wanted, changed=changed)
                    due = 0 if self.remaining else due
                stop.wait(0.1)

    def index(
        self,
        folders: Mapping[Path, StarRules],
        stop: StopToken,
        only: Collection[Path] | None = None,
        should_yield: Callable[[], bool] | None = None,
        changed: Scope | None = None,
    ) -> float:
        """Reads the folders once, or `only` some files, or what has `changed`. Returns the seconds spent looking.

        Without `should_yield` a command is waiting, so the photos that were never measured are measured too.
        """
        start = time.monotonic()
        self._wait_until_learned(stop)
        folders = folders if only else self._with_inner(folders)
        scope = Scope(files=only) if only else changed or Scope(folders)
        found = scan(self._library, self._watchlist, list(folders), scope, only)
        self._note_skipped(found, scope)
        photos = found.photos

        def read_stars() -> None:
            self._wait_until_learned(stop)
            # The ratings go first: if the record of having read them is lost, they are only read again.
            events = [event for folder, rules in folders.items() for event in self._stars(found, folder, rules)]
            for kind in RatingEvent, ImageLabelled | PhotoMeasured, StarsRead:
                self._publish(event for event in events if isinstance(event, kind))

        read_stars()
        seconds = time.monotonic() - start
        if self._encode(found, lambda: stop.is_set() or bool(should_yield and should_yield()), read_stars=read_stars):
            if not should_yield:
                self.measurer.measure_now(photo.id for own in photos.values() for photo in own)
            self._wait_until_learned(stop)
            if not changed or found.indexed.has_losses:
                is_outdated = found.unread or found.indexed.has_changed
                self._pass_on_ratings(IndexedFiles(self._library.store) if is_outdated else found.indexed)
            self.remaining = 0
        return seconds

    def give(self, folder: Path, user: str) -> None:
        """Makes a user the owner of a folder, and returns once the library says so, or after a while."""
        self._index_requests.submit(IndexRequest(os.fsencode(folder), user, None, [], sets_owner=True))
        for _ in range(200):
            if Watchlist(self._library).rules.get(folder, StarRules()).user == user:
                return
            time.sleep(0.05)

    def _is_wanted(self) -> bool:
        return any(self._index_requests.waiting())

    def _with_inner(self, folders: Mapping[Path, StarRules]) -> dict[Path, StarRules]:
        """The folders, and the remembered ones inside them."""
        inner = {path: rules for path, rules in self._watchlist.rules.items() if folders.keys() & path.parents}
        return inner | dict(folders)

    def _run_requests(self, stop: StopToken) -> None:
        for file, request in self._index_requests.waiting():
            match request:
                case IndexRequest():
                    self._add(request, stop)
                case RemoveRequest():
                    self._remove([*map(self._path, request.paths)], stop)
                case CopyRequest():
                    keys = self._replica.catalog.find_all(request.ids)
                    self._publish([CopiesMade(path=request.folder, keys=tuple(keys.tolist()))])
            self._wait_until_learned(stop)
            if not stop.is_set():
                file.unlink(missing_ok=True)

    def _path(self, given: bytes) -> Path:
        return as_known(Path(os.fsdecode(given)), self._watchlist.rules)

    def _add(self, request: IndexRequest, stop: StopToken) -> None:
        folder = self._path(request.folder)
        only = set(map(self._path, request.only))
        low = request.unstarred_low
        rules = StarRules(request.user, low) if request.user else owners_rules(folder, self.folders, low)
        self.remaining = self.remaining or 1
        for file in only:
            self._watchlist.include(file)
        if not only:
            self._watchlist.add(folder, rules, [*map(os.fsdecode, request.excluded)], request.sets_owner)
            rules = self._watchlist.rules[folder]
            if self._watching != "nothing":
                self._watched.add(folder)
        self.index({folder: rules}, stop, only or None)
        self._follow_watchlist()

    def _remove(self, paths: Sequence[Path], stop: StopToken) -> None:
        self._wait_until_learned(stop)
        for path in paths:
            self._watchlist.remove(path)
        self._follow_watchlist()
        scope = Scope(paths)
        indexed = IndexedFiles(self._library.store)
        keys = [key for key, path in indexed.paths.items() if path in scope]
        self._publish(event for key in keys for event in (PhotoLost(key=key), FileLeft(key=key, time=0)))
        self.skipped = {path: cause for path, cause in self.skipped.items() if str(path) not in scope}

    def _follow_watchlist(self) -> None:
        rules = self._watchlist.rules
        # The order is kept, as the first folder's owner is the library's.
        self.folders = {folder: rules[folder] for folder in (*self.folders, *rules) if folder in rules}

    def _note_skipped(self, found: Scan, scope: Scope) -> None:
        """Names what the scan has passed over, and forgets the files that are gone or excluded."""
        listed = {file.path for own in found.photos.values() for photo in own for file in photo.files if self.skipped}
        self.skipped = {
            path: cause
            for path, cause in self.skipped.items()
            if path in found.skipped or path in listed or str(path) not in scope
        }
        for path, cause in found.skipped.items():
            self._skip(path, cause)

    def _pass_on_ratings(self, indexed: IndexedFiles) -> None:
        library = self._library
        self._publish(rating_transfers(library, indexed, surviving_copies(library, indexed, known_prefixes(library))))

    def _stars(self, found: Scan, folder: Path, rules: StarRules) -> Iterable[Event]:
        photos = [photo for photo in found.photos[folder] if photo.path not in found.unplaced]
        catalog = self._replica.catalog
        keys = {photo.id: catalog.keys.get(photo.id) for photo in photos}
        own = {id_: key for id_, key in keys.items() if key is not None and catalog.ids[key] == id_}
        states = STARS.read(self._library.store, own.values())
        indexed = [photo for photo in photos if photo.id in own]
        events = [
            *star_events(indexed, lambda id_: states.get(own[id_]), rules, self._library.settings.scale, self._skip)
        ]
        read = {event.id for event in events if isinstance(event, StarsRead)}
        described = {own[photo.id]: photo for photo in indexed if photo.id in read and photo.sidecars}
        sources = SOURCES.read(self._library.store, described)
        for key, image in IMAGES.read(self._library.store, sources).items():
            if image.shot and (shot := with_sidecar_time(image.shot, described[key])) != image.shot:
                events.append(PhotoMeasured(key=key, digest=sources[key].digest, shot=shot))
        return events

    def _encode(self, found: Scan, interrupted: Callable[[], bool], read_stars: Callable[[], None]) -> bool:
        """Encodes and publishes the unread photos. Returns whether it finished without being interrupted."""
        photos = [photo for photo in found.unread if not self._reader.is_hopeless(photo)]
        if not photos:
            return True
        self.remaining = len(photos) + 1  # The last step is the wait for them to be learned.
        added = 0
        identifier = Identifier(self._library, found.indexed)
        with progress_bar("Indexing", len(photos)) as bar, ThreadPoolExecutor(decoding_threads()) as pool:
            for start in range(0, len(photos), PHOTOS_PER_MESSAGE):
                if interrupted():
                    return False
                some = photos[start : start + PHOTOS_PER_MESSAGE]
                readings = [(old, new) for old, new in zip(some, pool.map(self._reader.read, some), strict=True) if new]
                self._publish(additions(identifier, readings))
                self._note_read(readings, found)
                self.remaining -= len(some)
                added += len(readings)
                bar.advance(len(some))
                if self.remaining == 1 or (start // PHOTOS_PER_MESSAGE + 1) % MESSAGES_PER_STAR_READING == 0:
                    read_stars()
        if added:
            logger.info("Indexed %d photos, of %d", added, len(photos))
        return True

    def _note_read(self, readings: Iterable[tuple[Photo, Reading]], found: Scan) -> None:
        for listed, new in readings:
            self.skipped.pop(new.photo.path, None)
            found.unplaced.discard(listed.path)
            if new.photo != listed:  # Its stars are for the twin that stands for it now.
                for own in found.photos.values():
                    own[:] = [new.photo if photo is listed else photo for photo in own]

    def _skip(self, path: Path, cause: str) -> None:
        if self.skipped.get(path) != cause:
            self.skipped[path] = cause
            logger.warning("Skipped %r: %s", str(path), cause)

    def _publish(self, events: Iterable[Event]) -> None:
        listed = list(events)
        if listed:
            publish(self._library, listed)

    def _wait_until_learned(self, stop: StopToken) -> None:
        """Waits for the library partition to be learned, so that the store tells what is indexed."""
        for _ in until_learned(self._replica, {LIBRARY: self._library.log.ends().get(LIBRARY, 0)}):
            if stop.wait(0.01):
                return
