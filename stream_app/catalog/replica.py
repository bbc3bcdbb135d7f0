"""A worker's copy of the library partition and the model, kept current from the changes that the store lists."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fasteners import ReaderWriterLock

from stream_app.catalog import snapshots
from stream_app.catalog.catalog import Catalog
from stream_app.catalog.groups import Grouper
from stream_app.catalog.popularity import Popularities
from stream_app.catalog.public_codes import PublicCodes
from stream_app.catalog.tables import (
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
from stream_app.catalog.text_index import TextIndex
from stream_app.catalog.waiters import Signal, Waiters
from stream_app.core.arrays import Floats, Keys, Mask, blocks
from stream_app.core.errors import DiskFullError, SetupError
from stream_app.encoders.directions import Directions, directions_of
from stream_app.library.library import Library
from stream_app.library.tables import ONLY, SETTINGS
from stream_app.models.retrieval.codes import CodeBook, CodeRows
from stream_app.models.retrieval.index import Index, Wanted, never, shortlist_size
from stream_app.models.retrieval.parameters import QueryKind
from stream_app.models.taste.model import Model
from stream_app.models.taste.parameters import TASTE
from stream_app.search.tables import CODE_CHANGES, all_codes, changed_codes
from stream_app.storage.partitions import LIBRARY, MODEL
from stream_app.taste.tables import stored_model
from stream_app.users.activity import Activities

# A library smaller than this is read in a moment, so it is not saved, and a scan serves it better than a stale index.
SMALL = 10_000
# It is saved again once this share of its images has changed, or half the changes that the store keeps have gone by.
UNSAVED = 0.02


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of the M step with this number. Without a crowd it has no model."""

    number: int
    model: Model | None


class Replica:
    """The images, label codes and taste model as of one commit.

    All the threads of a process share one. Hold `lock.read_lock()` to see it stand still.

    `commits` is the last commit of the library partition that it reflects. Rows are read after the change that names
    them, so they may be newer than that; reading one again changes nothing. While a full disk keeps new images out,
    it goes on answering without them, and is `stalled`.

    Indexes are built at the start and by `tend`, never in catching up. While there is none, a query scans every image.
    """

    def __init__(self, library: Library, data: Path | None = None, grouper: type[Grouper] = Grouper) -> None:
        self.library = library
        self.lock = ReaderWriterLock()
        self.learned = Signal()  # is sent when a learner of this process has committed
        self.waiters = Waiters()
        # It is held for an M step, a revisit or the ranker's training. At once they would end no sooner, and
        # every other thread would wait for the interpreter behind them all.
        self.slow_work = threading.Lock()
        self.commits = 0
        self.fit = Fit(0, None)
        self.before_a_fit: list[Callable[[Fit], None]] = []  # are called with each new one, before queries see it
        self.summary = Summary()
        self.stalled = False
        self.space: VectorSpace | None = None
        # Workers on Redis may share `data` over a network, where mapped vectors would be slow.
        self.catalog = Catalog(
            data if library.settings.transport == "sqlite" else None, bool(library.settings.split), grouper
        )
        self.texts = TextIndex(self.catalog, library.store)
        self.codes = CodeBook()
        self._public_codes: PublicCodes | None = None
        self.activities = Activities(library)
        self.popularities = Popularities(library.store)
        self._indexes: list[Index] = []
        self._centres: list[Floats] = [np.zeros(0, np.float32)]
        self._following_model = threading.Lock()
        self._store = library.store
        self._epoch = library.store.epoch
        self._edition = self._token = self._saved_edition = self._unsaved = 0
        self._added_during_build: list[Keys] | None = None
        self._snapshots = data and data / "replicas" / library.user_hash("")
        saved = snapshots.load(self._snapshots, self.catalog, self._is_current) if self._snapshots else None
        if saved:
            self._indexes = list(map(Index.restore, self.catalog.copies, saved.indexes))
            self._edition = saved.edition
            self._saved_edition = saved.edition
            self._token = saved.token
        self.follow_model()
        if not self._indexes:
            self._rebuild_if_stale(never)

    @property
    def version(self) -> tuple[int, ...]:
        """A value that changes with all that a user's scorer depends on, but for the `fit` and their own ratings."""
        return self._epoch, self.summary.revised, self.catalog.groups.version

    @property
    def width(self) -> int | None:
        """The width of a whole vector, or `None` until the first image fixes it."""
        return len(self.space.centre) if self.space else None

    @property
    def search_centre(self) -> Floats:
        """The centre of the search space. Taste has its own."""
        return self._centres[0]

    @property
    def taste_centre(self) -> Floats:
        return self._centres[-1]

    @property
    def model(self) -> Model:
        return self.fit.model or self.blank_model()

    @property
    def directions(self) -> Directions | None:
        """The directions of appeal and of some words among the taste features, if the encoder has them."""
        settings = self.library.settings
        return directions_of(settings.encoder, len(self.taste_centre), settings.split)

    def blank_model(self) -> Model:
        """The model of a library without a crowd."""
        return Model.blank(self.taste_centre, self._prior())

    @contextmanager
    def codes_seen_by(self, person: int | None) -> Iterator[CodeBook]:
        """The label codes, which stand still meanwhile: all of them, or as the token of this `person` sees them."""
        with self.lock.read_lock():
            if person is None:
                yield self.codes
                return
            if not (public := self._public_codes):
                public = PublicCodes()
                public.put(CodeRows(dict(self.codes.labels), dict(self.codes.judgments)), self.summary.code_steps)
                self._public_codes = public
            with public.seen_by(person) as book:
                yield book

    def search_features(self, keys: Keys) -> Floats:
        return self.catalog.for_search.features(keys, self.search_centre)

    def search_projections(self, keys: Keys, direction: Floats) -> Floats:
        return self.catalog.for_search.projections(keys, self.search_centre, direction)

    def live(self, keys: Keys) -> Mask:
        return self.catalog.live(keys)

    def candidates(
        self,
        direction: Floats,
        count: int,
        kind: QueryKind = "image",
        wanted: Wanted | None = None,
        allowed: Mask | None = None,
    ) -> Keys:
        part = -1 if kind in ("taste", "leaning") else 0
        wanted = wanted or self.live
        if indexes := self._indexes:
            return indexes[part].candidates(direction, count, wanted, allowed, kind)
        keys = np.arange(len(self.catalog) if self.space else 0)
        keys = keys[wanted(keys)]
        scores = self.catalog.copies[part].projections(keys, self._centres[part], direction)
        return np.sort(keys[np.argsort(scores, kind="stable")[-shortlist_size(count, kind) :]])

    def refresh(self) -> None:
        """Catches up for a caller that only reads. A full disk leaves the replica `stalled`, and raises nothing."""
        try:
            self.catch_up()
            self.stalled = False
        except DiskFullError:
            self.stalled = True

    def catch_up(self) -> None:
        """Follows the library's commits. It leaves a new model to `follow_model`, unless the store has gone back."""
        commits = self.library.checkpoint(LIBRARY).commits
        epoch = self._store.epoch
        if commits > self.commits or epoch > self._epoch:
            with self.lock.write_lock():
                if epoch > self._epoch:
                    fit = self._stored_fit()
                    self._epoch = epoch
                    self.commits = 0
                    self.fit = Fit(0, None)
                    self.catch_up()
                    self.fit = self._with_prior(fit)
                elif commits > self.commits:
                    self._follow(commits)

    def has_the_newest_model(self) -> bool:
        return self.fit.number >= self.library.checkpoint(MODEL).commits

    def follow_model(self) -> None:
        """Catches up, and loads the newest model. No request calls it: they go on with the last model meanwhile."""
        self.catch_up()
        if not self.has_the_newest_model():
            with self._following_model:
                last = self.fit
                if not self.has_the_newest_model():
                    stored = self._stored_fit()
                    self.catch_up()  # The model may name images that are newer than the last look.
                    fit = self._with_prior(stored)
                    for prepare in self.before_a_fit:
                        prepare(fit)
                    with self.lock.write_lock():
                        self.fit = fit if self.fit is last else self.fit

    def tend(self, interrupted: Callable[[], bool], *, saving: bool) -> None:
        """Does the slow upkeep, in one thread while the others go on: a fresh index, and a snapshot."""
        self.popularities.catch_up()
        self._rebuild_if_stale(interrupted)
        if saving:
            self._save_if_due(interrupted)

    def _stored_fit(self) -> Fit:
        return Fit(self.library.checkpoint(MODEL).commits, stored_model(self._store))

    def _with_prior(self, fit: Fit) -> Fit:
        """A model from format 1 has no prior, and each M step starts from the last model, so it is given one here."""
        model = fit.model
        return Fit(fit.number, model and model.replace(shared=model.shared.with_prior(self._prior())))

    def _prior(self) -> Floats | None:
        if self.directions is None:
            return None
        span = 0.5 if self.library.settings.scale.likes else 1  # Likes run from -1 to 1, and stars from -2 to 2.
        return span * TASTE.appeal_strength * self.directions.appeal

    def _rebuild_if_stale(self, interrupted: Callable[[], bool]) -> None:
        """Builds new indexes outside the lock, and adds to them the images that arrive meanwhile."""
        if not self.space or (self._indexes and not self._is_stale()):
            return
        meanwhile: list[Keys] = []
        with self.lock.write_lock():
            size = len(self.catalog)
            centres = self._centres
            self._added_during_build = meanwhile

        fresh = [Index.build(*each, size, interrupted) for each in zip(self.catalog.copies, centres, strict=True)]
        while len(meanwhile) > 1 and not interrupted():
            _add(fresh, meanwhile.pop(0))
        with self.lock.write_lock():
            if self._added_during_build is meanwhile and not interrupted():
                for keys in meanwhile:
                    _add(fresh, keys)
                self._indexes = fresh
                self._unsaved = size
                self._drop_if_small_and_stale()
            self._added_during_build = None

    def _save_if_due(self, interrupted: Callable[[], bool]) -> None:
        size = len(self.catalog)
        behind = self._edition - self._saved_edition
        due = self._unsaved > UNSAVED * size or behind > CHANGES_KEPT // 2
        if due and size >= SMALL and self._snapshots and not interrupted():
            with self.lock.read_lock():
                if not self._indexes:
                    return
                indexes = [index.contents() for index in self._indexes]
                snapshot = snapshots.Snapshot(self._edition, self._token, self.catalog.contents(), indexes)
                self._saved_edition = self._edition
                self._unsaved = 0
            snapshots.save(self._snapshots, snapshot, self.catalog)

    def _drop_if_small_and_stale(self) -> None:
        if len(self.catalog) < SMALL and self._is_stale():
            self._indexes = []

    def _is_stale(self) -> bool:
        return any(map(Index.is_stale, self._indexes, self._centres))

    def _is_current(self, saved: snapshots.Snapshot) -> bool:
        change = IMAGE_CHANGES.get(self._store, saved.edition)
        return change is not None and change.token == saved.token

    def _follow(self, commits: int) -> None:
        """Reads the changes up to this commit.

        The codes are read first, so that every image which they name is among those read next.
        """
        changes = CODE_CHANGES.read(self._store, range(self.commits + 1, commits + 1)) if self.commits else {}
        whole = len(changes) < commits - self.commits
        codes = all_codes(self._store) if whole else changed_codes(self._store, changes.values())
        summary = SUMMARY.get(self._store, ONLY) or Summary()
        if summary.edition != self._edition or not self.commits:
            self._follow_images(summary.edition)
        if whole:
            self.codes = CodeBook()
            self._public_codes = None
        self.codes.put(codes)
        if self._public_codes:
            self._public_codes.put(codes, summary.code_steps)
        self.summary = summary
        self.commits = commits

    def _follow_images(self, edition: int) -> None:
        changes = IMAGE_CHANGES.read(self._store, range(self._edition, edition + 1)) if self._edition else {}
        if len(changes) == edition + 1 - self._edition > 0 and changes[self._edition].token == self._token:
            newer = [changes[number] for number in range(self._edition + 1, edition + 1)]
            aliases = ALIASES.read(self._store, {id_ for change in newer for id_ in change.aliases})
            rows = {key for change in newer for key in change.images}
            vectors = {key for change in newer for key in change.vectors}
            self._read_images(rows, vectors)
        else:
            # At the start, after falling so far behind that the changes are trimmed, or when the store has gone back.
            if not (settings := SETTINGS.get(self._store, ONLY)):
                raise SetupError("the store has been emptied; restore it from a backup, and start this process again")
            if settings.space != self.library.settings.space:
                raise SetupError("the library has been given other vectors; start this process again")
            changes = IMAGE_CHANGES.read(self._store, [edition])
            aliases = ALIASES.scan(self._store)
            self.catalog.cut((SUMMARY.get(self._store, ONLY) or Summary()).keys, aliases)
            self._read_images(range(len(self.catalog)), range(len(self.catalog)), afresh=True)
        self.catalog.put_aliases(aliases)
        self._edition = edition
        self._token = changes[edition].token if edition in changes else 0

    def _read_images(self, rows: Iterable[int], vectors: Iterable[int], afresh: bool = False) -> None:
        """Reads these rows and vectors again, and those of every new image."""
        size = (SUMMARY.get(self._store, ONLY) or Summary()).keys
        name = self.library.settings.space
        space = SPACES.get(self._store, name)
        new = range(len(self.catalog), size)
        changed = np.array(sorted({*vectors, *new}), np.int64)
        copies = self.catalog.copies
        centre = space.centre if space else np.zeros(0, np.float32)
        for copy in copies:
            copy.reserve(size, len(centre) // len(copies))
        for keys in blocks(changed):
            packed = vectors_in(name).read(self._store, keys.tolist())
            if packed:  # A stale image has none.
                numbers = np.frombuffer(b"".join(packed.values()), "<f4").reshape(len(packed), -1)
                for copy, part in zip(copies, np.split(numbers, len(copies), axis=1), strict=True):
                    copy.put(np.array([*packed]), part)
        # All that can fail is read before the catalog grows, so that a second try finds the same images new.
        images = IMAGES.read(self._store, {*rows, *new})
        # Each half of a split vector has length 1 by itself, where the whole that the centre is of has length 1.
        self.space = space
        self._centres = np.split(centre * len(copies) ** 0.5, len(copies))
        self.catalog.put_images(images, self.search_centre)
        self._unsaved += len(images)
        if afresh or not space:
            self._indexes = []
            self._added_during_build = None  # A build that is under way is of other vectors.
        self._drop_if_small_and_stale()
        if len(changed):
            _add(self._indexes, changed)
            if self._added_during_build is not None:
                self._added_during_build.append(changed)


def _add(indexes: list[Index], keys: Keys) -> None:
    for index in indexes:
        index.add(keys)
