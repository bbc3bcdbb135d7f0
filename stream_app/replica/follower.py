"""A worker's copy of the library partition and the model, kept current from the store's change feeds."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask, blocks
from stream_app.core.errors import DiskFullError, SetupError
from stream_app.models.retrieval.codes import CodeBook
from stream_app.models.retrieval.index import Index, Wanted
from stream_app.models.retrieval.parameters import QueryKind
from stream_app.models.taste.model import Model
from stream_app.replica import snapshots
from stream_app.replica.catalog import Catalog
from stream_app.state.library import Library
from stream_app.state.tables.codes import CODE_CHANGES, all_codes, changed_codes
from stream_app.state.tables.images import (
    ALIASES,
    CHANGES_KEPT,
    IMAGE_CHANGES,
    IMAGES,
    SPACES,
    SUMMARY,
    Summary,
    VectorSpace,
    vectors_in,
)
from stream_app.state.tables.keys import ONLY
from stream_app.state.tables.model import MODELS
from stream_app.state.tables.settings import SETTINGS
from stream_app.storage.partitions import LIBRARY, MODEL

# A library smaller than this is read and indexed in a moment, so it is neither saved nor indexed in the background.
SMALL = 10_000
# It is saved again once this share of its images has changed, or half the feed has gone by.
UNSAVED = 0.02


class Replica:
    """All the threads of a process share one. Hold `lock` to see it stand still.

    `commits` is the last commit of the library partition that it reflects. Rows are read after the feed
    that names them, so they may be newer than that; reading one again changes nothing.
    While a full disk keeps new images out, it goes on answering without them, and is `stalled`.
    """

    def __init__(self, library: Library, data: Path | None = None) -> None:
        self.library = library
        self.lock = threading.RLock()
        self.commits = self.model_version = 0
        self.summary = Summary()
        self.stalled = False
        self.space: VectorSpace | None = None
        self.catalog = Catalog(data, bool(library.settings.split))
        self.codes = CodeBook(self.catalog.vectors)
        self._indexes: list[Index] = []
        self._centres: list[Floats] = [np.zeros(0, np.float32)]
        self._model: Model | None = None
        self._store, self._epoch = library.store, library.store.epoch
        self._edition = self._token = self._saved_edition = self._unsaved = 0
        self._overtaking: list[Keys] | None = None
        self._snapshots = data and data / "replicas" / library.user_hash("")
        if self._snapshots and (saved := snapshots.load(self._snapshots, self.catalog, self._is_current)):
            self._indexes = list(map(Index.restore, self.catalog.copies, saved.indexes))
            self._edition, self._saved_edition, self._token = saved.edition, saved.edition, saved.token
        self.catch_up()

    @property
    def version(self) -> tuple[int, int, int]:
        """Changes with all that a user's scorer depends on, but for their own ratings."""
        return self._epoch, self.model_version, self.summary.revised

    @property
    def width(self) -> int | None:
        """That of a whole vector, unless the first has yet to fix it."""
        return len(self.space.centre) if self.space else None

    @property
    def search_centre(self) -> Floats:
        """That of search, as are `features` and `projections`."""
        return self._centres[0]

    @property
    def taste_centre(self) -> Floats:
        return self._centres[-1]

    @property
    def model(self) -> Model:
        return self._model or Model.blank(self.taste_centre)

    def search_features(self, keys: Keys) -> Floats:
        return self.catalog.for_search.features(keys, self.search_centre)

    def search_projections(self, keys: Keys, direction: Floats) -> Floats:
        return self.catalog.for_search.projections(keys, self.search_centre, direction)

    def live(self, keys: Keys) -> Mask:
        return self.catalog.live(keys)

    def candidates(
        self, direction: Floats, count: int, kind: QueryKind = "image", wanted: Wanted | None = None, share: float = 1
    ) -> Keys:
        if not (indexes := self._indexes):
            return np.zeros(0, np.int64)
        return indexes[-1 if kind == "taste" else 0].candidates(direction, count, wanted or self.live, share, kind)

    def refresh(self) -> None:
        """For those who only read."""
        try:
            self.catch_up()
            self.stalled = False
        except DiskFullError:
            self.stalled = True

    def catch_up(self) -> None:
        checkpoints, epoch = self._store.checkpoints(), self._store.epoch
        commits, models = checkpoints[LIBRARY].commits, checkpoints[MODEL].commits if MODEL in checkpoints else 0
        if commits > self.commits or models > self.model_version or epoch > self._epoch:
            with self.lock:
                if epoch > self._epoch:
                    self._epoch, self.commits, self.model_version, self._model = epoch, 0, 0, None
                    return self.catch_up()
                if commits > self.commits:
                    self._follow(commits)
                if models > self.model_version:
                    self._model, self.model_version = MODELS.get(self._store, ONLY), models
        return None

    def tend(self, interrupted: Callable[[], bool], *, saving: bool) -> None:
        """The slow upkeep, which one thread does while the others go on: a fresh index, and a snapshot."""
        if (stale := self._indexes) and self._is_stale():
            with self.lock:
                size, self._overtaking = len(self.catalog), (meanwhile := list[Keys]())
            fresh = self._built(size, interrupted)
            while len(meanwhile) > 1 and not interrupted():
                _add(fresh, meanwhile.pop(0))
            with self.lock:
                if self._indexes is stale and not interrupted():
                    for keys in meanwhile:
                        _add(fresh, keys)
                    self._indexes, self._unsaved = fresh, size
                self._overtaking = None
        size, behind = len(self.catalog), self._edition - self._saved_edition
        due = self._unsaved > UNSAVED * size or behind > CHANGES_KEPT // 2
        if saving and due and size >= SMALL and self._snapshots and self._indexes and not interrupted():
            with self.lock:
                indexes = [index.contents() for index in self._indexes]
                snapshot = snapshots.Snapshot(self._edition, self._token, self.catalog.contents(), indexes)
                self._saved_edition, self._unsaved = self._edition, 0
            snapshots.save(self._snapshots, snapshot, self.catalog)

    def _is_stale(self) -> bool:
        return any(map(Index.is_stale, self._indexes, self._centres))

    def _built(self, size: int, interrupted: Callable[[], bool] = bool) -> list[Index]:
        return [Index.build(*each, size, interrupted) for each in zip(self.catalog.copies, self._centres, strict=True)]

    def _is_current(self, saved: snapshots.Snapshot) -> bool:
        change = IMAGE_CHANGES.get(self._store, saved.edition)
        return change is not None and change.token == saved.token

    def _follow(self, commits: int) -> None:
        """The codes are read first, so that every image which they name is among those read next."""
        feed = CODE_CHANGES.read(self._store, range(self.commits + 1, commits + 1)) if self.commits else {}
        whole = len(feed) < commits - self.commits
        codes = all_codes(self._store) if whole else changed_codes(self._store, feed.values())
        summary = SUMMARY.get(self._store, ONLY) or Summary()
        if summary.edition != self._edition or not self.commits:
            self._follow_images(summary.edition)
        if whole:
            self.codes = CodeBook(self.catalog.vectors)
        self.codes.put(codes)
        self.summary, self.commits = summary, commits

    def _follow_images(self, edition: int) -> None:
        feed = IMAGE_CHANGES.read(self._store, range(self._edition, edition + 1)) if self._edition else {}
        if len(feed) == edition + 1 - self._edition > 0 and feed[self._edition].token == self._token:
            changes = [feed[number] for number in range(self._edition + 1, edition + 1)]
            aliases = ALIASES.read(self._store, {id_ for change in changes for id_ in change.aliases})
            rows, vectors = ({key for change in changes for key in getattr(change, f)} for f in ("images", "vectors"))
            self._read_images(rows, vectors)
        else:
            # At the start, after falling so far behind that the feed is trimmed, or when the store has gone back.
            if (SETTINGS.get(self._store, ONLY) or self.library.settings).encoder != self.library.settings.encoder:
                raise SetupError("the library has been given another encoder; start this process again")
            feed, aliases = IMAGE_CHANGES.read(self._store, [edition]), ALIASES.scan(self._store)
            self.catalog.cut((SUMMARY.get(self._store, ONLY) or Summary()).keys, aliases)
            self._read_images(range(len(self.catalog)), range(len(self.catalog)), afresh=True)
        self.catalog.put_aliases(aliases)
        self._edition, self._token = edition, feed[edition].token if edition in feed else 0

    def _read_images(self, rows: Iterable[int], vectors: Iterable[int], afresh: bool = False) -> None:
        """Reads these again, and every new image."""
        size, encoder = (SUMMARY.get(self._store, ONLY) or Summary()).keys, self.library.settings.encoder
        space, new = SPACES.get(self._store, encoder), range(len(self.catalog), size)
        changed = np.array(sorted({*vectors, *new}), np.int64)
        copies, centre = self.catalog.copies, space.centre if space else np.zeros(0, np.float32)
        for copy in copies:
            copy.reserve(size, len(centre) // len(copies))
        for keys in blocks(changed):
            if packed := vectors_in(encoder).read(self._store, keys.tolist()):  # A stale image has none.
                numbers = np.frombuffer(b"".join(packed.values()), "<f4").reshape(len(packed), -1)
                for copy, part in zip(copies, np.split(numbers, len(copies), axis=1), strict=True):
                    copy.put(np.array([*packed]), part)
        # All that can fail is read before the catalog grows, so that a second try finds the same images new.
        images = IMAGES.read(self._store, {*rows, *new})
        # Each half of a split vector has length 1 by itself, where the whole that the centre is of has length 1.
        self.space, self._centres = space, np.split(centre * len(copies) ** 0.5, len(copies))
        self.catalog.put_images(images)
        self.codes.vectors_changed(changed[changed < new.start].tolist())
        self._unsaved += len(changed)
        if not self.space:
            self._indexes = []
        elif afresh or not self._indexes or (size < SMALL and self._is_stale()):
            self._indexes = self._built(size)
        elif len(changed):
            _add(self._indexes, changed)
            if self._overtaking is not None:
                self._overtaking.append(changed)


def _add(indexes: list[Index], keys: Keys) -> None:
    for index in indexes:
        index.add(keys)
