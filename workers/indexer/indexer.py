"""The indexer, which publishes the changes in a library's photo folders. It only ever reads the folders."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stream_app.core.errors import UnreadableImageError
from stream_app.core.events import Event, FolderAdded, ImageAdded, RatingEvent, StarsRead, pack_vector
from stream_app.core.versions import just_now
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.images.uploads import digest
from stream_app.ingest.publishing import publish
from stream_app.photos.folders import Photo, moved_prefixes, new_prefixes, photos_in
from stream_app.photos.shots import shot_of, side_for
from stream_app.photos.stars import StarRules, owners_rules, star_events
from stream_app.photos.survey import source_of, survey
from stream_app.queries.status import until_learned
from stream_app.replica.follower import Replica
from stream_app.state.tables.images import FOLDERS, IMAGES, SOURCES, STARS
from stream_app.storage.partitions import LIBRARY
from workers.indexer.index_requests import IndexRequests
from workers.indexer.measuring import Measurer
from workers.runtime.console import progress_bar
from workers.runtime.supervisor import StopToken

PHOTOS_PER_MESSAGE = 16
MESSAGES_PER_STAR_READING = 32
# Folders are read again after this many seconds, or after twenty times what the last reading took.
RESCAN = 2.0

logger = logging.getLogger(__name__)


class Indexer:
    """The loop that scans photo folders, encodes new photos and reads their stars.

    `remaining` is 0 once the folders are fully read; `skipped` has the cause for each unreadable file.
    """

    def __init__(
        self,
        replica: Replica,
        encoder: Encoder,
        folders: Mapping[Path, StarRules],
        index_requests: IndexRequests,
        uploads: Path,
    ) -> None:
        self.remaining = len(folders)
        self.skipped: dict[Path, str] = {}
        self.folders = dict(folders)
        self.measurer = Measurer(replica, encoder, uploads)
        self._replica = replica
        self._library = replica.library
        self._encoder = encoder
        self._index_requests = index_requests
        self._undecodable: set[Photo] = set()
        self._hidden: set[str | None] = set()  # the digests of the hidden images' files

    def run(self, stop: StopToken) -> None:
        """Serves index requests and rescans the folders, until it is stopped."""
        due = 0.0
        while stop.running():
            self._run_requests(stop)
            if self.folders and time.monotonic() >= due:
                seconds = self.index(self.folders, stop, should_yield=lambda: any(self._index_requests.waiting()))
                due = 0 if self.remaining else time.monotonic() + max(RESCAN, 20 * seconds)
            stop.wait(0.1)

    def index(
        self,
        folders: Mapping[Path, StarRules],
        stop: StopToken,
        only: Collection[Path] | None = None,
        should_yield: Callable[[], bool] | None = None,
    ) -> float:
        """Reads the folders once, or `only` some of their files. Returns the seconds spent looking for changes.

        Without `should_yield` a command is waiting, so the photos that were never measured are measured too.
        """
        start = time.monotonic()
        self._wait_until_learned(stop)
        photos, unread = self._survey(list(folders), only)

        def read_stars() -> None:
            self._wait_until_learned(stop)
            # The ratings go first: if the record of having read them is lost, they are only read again.
            events = [event for folder, rules in folders.items() for event in self._stars(photos[folder], rules)]
            for kind in RatingEvent, StarsRead:
                self._publish(event for event in events if isinstance(event, kind))

        read_stars()
        seconds = time.monotonic() - start
        if self._encode(unread, lambda: stop.is_set() or bool(should_yield and should_yield()), read_stars=read_stars):
            if not should_yield:
                self.measurer.measure_now(photo.id for own in photos.values() for photo in own)
            self._wait_until_learned(stop)
            self.remaining = 0
        return seconds

    def _run_requests(self, stop: StopToken) -> None:
        for file, (folder, user, unstarred_low, only) in self._index_requests.waiting():
            path = Path(os.fsdecode(folder))
            wanted = {path: StarRules(user, unstarred_low) if user else owners_rules(path, self.folders, unstarred_low)}
            self.remaining = self.remaining or 1
            self.index(wanted, stop, {Path(os.fsdecode(each)) for each in only} if only else None)
            if not stop.is_set():
                if not only:
                    # A folder that was named at the start keeps the rules that it was given then.
                    self.folders = wanted | self.folders
                file.unlink(missing_ok=True)

    def _survey(
        self, folders: list[Path], only: Collection[Path] | None
    ) -> tuple[dict[Path, list[Photo]], list[Photo]]:
        """Publishes what has moved or gone. Returns each folder's photos, and those that must be encoded."""
        store = self._library.store
        unreachable = []
        known = {Path(os.fsdecode(path)): prefix for prefix, path in FOLDERS.scan(store).items()}
        images = IMAGES.scan(store)
        sources = SOURCES.scan(store)
        hidden = {key: image for key, image in images.items() if image.labels.hidden}
        self._hidden = {sources[key].digest if key in sources else image.upload for key, image in hidden.items()}
        # The ids of restored photos take no prefix away, as their own folder may be the one that comes now.
        ids = [image.id for key, image in images.items() if key not in sources or sources[key].path]
        held = {Path(os.fsdecode(source.path)): source.size for source in sources.values()}
        added = moved_prefixes(known, folders, held)
        added |= new_prefixes(known | added, folders, ids)
        self._publish(FolderAdded(path=os.fsencode(path), prefix=prefix) for path, prefix in added.items())

        def unreadable(path: Path, cause: str) -> None:
            unreachable.append(path)
            self._skip(path, cause)

        photos = {folder: list(photos_in(folder, known | added, unreadable, held, only)) for folder in folders}
        # A drive that is unplugged leaves an empty folder, or none.
        unreachable += [folder for folder in folders if not photos[folder]]
        everything = [photo for own in photos.values() for photo in own]
        changes = survey([] if only else folders, unreachable, everything, images, sources)
        self._publish([*changes.found, *changes.lost])
        if changes.lost:
            logger.info("Photos that have left their folders, and are hidden until they return: %d", len(changes.lost))
        for photo in changes.clashing:
            self._skip(photo.path, f"another image has the id {photo.id!r}; rename the file")
        self.skipped = {
            path: cause for path, cause in self.skipped.items() if path in unreachable or os.path.lexists(path)
        }
        clashing = set(changes.clashing)
        photos = {folder: [photo for photo in own if photo not in clashing] for folder, own in photos.items()}
        return photos, [photo for photo in changes.unread if photo not in self._undecodable]

    def _stars(self, photos: Sequence[Photo], rules: StarRules) -> Iterable[Event]:
        catalog = self._replica.catalog
        keys = {photo.id: catalog.keys.get(photo.id) for photo in photos}
        own = {id_: key for id_, key in keys.items() if key is not None and catalog.ids[key] == id_}
        states = STARS.read(self._library.store, own.values())
        indexed = [photo for photo in photos if photo.id in own]
        return star_events(indexed, lambda id_: states.get(own[id_]), rules, self._library.settings.scale, self._skip)

    def _encode(self, photos: list[Photo], interrupted: Callable[[], bool], read_stars: Callable[[], None]) -> bool:
        """Encodes and publishes the photos. Returns whether it finished without being interrupted."""
        if not photos:
            return True
        self.remaining = len(photos) + 1  # The last step is the wait for them to be learned.
        added = 0
        # With two threads, one photo is decoded while the encoder has the other.
        with progress_bar("Indexing", len(photos)) as bar, ThreadPoolExecutor(2) as pool:
            for start in range(0, len(photos), PHOTOS_PER_MESSAGE):
                if interrupted():
                    return False
                some = photos[start : start + PHOTOS_PER_MESSAGE]
                events = [event for event in pool.map(self._read, some) if event]
                self._publish(events)
                self.remaining -= len(some)
                added += len(events)
                bar.advance(len(some))
                if self.remaining == 1 or (start // PHOTOS_PER_MESSAGE + 1) % MESSAGES_PER_STAR_READING == 0:
                    read_stars()
        if added:
            logger.info("Indexed %d photos, of %d", added, len(photos))
        return True

    def _read(self, photo: Photo) -> ImageAdded | None:
        try:
            content = photo.path.read_bytes()
            image = decode(content, side=side_for(self._encoder), name=photo.id)
        except OSError as error:
            self._skip(photo.path, error.strerror or str(error))
            return None
        except UnreadableImageError as error:
            self._undecodable.add(photo)
            self._skip(photo.path, str(error))
            return None
        self.skipped.pop(photo.path, None)
        vector = self._encoder.encode_image(image)
        shot = shot_of(image, content, photo.id, self._encoder, vector)
        source = source_of(photo, digest(content))
        aspect = image.width / image.height
        hidden = True if source.digest in self._hidden else None  # A copy of a hidden photo is hidden too.
        return ImageAdded(
            id=photo.id,
            vector=pack_vector(vector),
            source=source,
            aspect=aspect,
            shot=shot,
            hidden=hidden,
            **just_now(),
        )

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
