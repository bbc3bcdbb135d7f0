"""A worker's copy of the library partition and the model, kept current from the store's change feed."""

import threading
from pathlib import Path

import numpy as np

from stream_app.arrays import Floats, Keys, Mask, blocks
from stream_app.catalog import Catalog
from stream_app.errors import SetupError
from stream_app.events import unpack_vector
from stream_app.library import Library
from stream_app.retrieval.codes import CodeBook
from stream_app.retrieval.index import Index, Wanted
from stream_app.storage import layout
from stream_app.storage.layout import LIBRARY, MODEL, ONLY, Change, Space, Summary
from stream_app.taste.model import Model


class Replica:
    """All the threads of a process share one. Hold `lock` to see it stand still.

    `commits` is the last commit of the library partition that it reflects. Rows are read after the feed
    that names them, so they may be newer than that; reading one again changes nothing.
    """

    def __init__(self, library: Library, scratch: Path | None = None) -> None:
        self.library = library
        self.lock = threading.RLock()
        self.commits = self.model_version = 0
        self.summary = Summary()
        self.space: Space | None = None
        self.catalog = Catalog(scratch)
        self.codes = CodeBook(self.catalog.vectors)
        self._index = Index(self.catalog)
        self._model: Model | None = None
        self._store, self._epoch = library.store, library.store.epoch
        self.refresh()

    @property
    def version(self) -> tuple[int, int, int]:
        """Changes with all that a user's scorer depends on, but for their own ratings."""
        return self._epoch, self.model_version, self.summary.revised

    @property
    def centre(self) -> Floats:
        return self.space.centre if self.space else np.zeros(0, np.float32)

    @property
    def model(self) -> Model:
        return self._model or Model.blank(self.centre)

    def features(self, keys: Keys) -> Floats:
        return self.catalog.features(keys, self.centre)

    def live(self, keys: Keys) -> Mask:
        return self.catalog.live(keys)

    def candidates(self, direction: Floats, count: int, wanted: Wanted | None = None, share: float = 1) -> Keys:
        with self.lock:
            return self._index.candidates(direction, count, wanted or self.live, share)

    def refresh(self) -> None:
        with self.lock:
            commits = {partition: at.commits for partition, at in self._store.checkpoints().items()}
            if self._epoch != self._store.epoch:
                self._epoch, self.commits, self.model_version, self._model = self._store.epoch, 0, 0, None
            if commits[LIBRARY] > self.commits:
                self._follow(commits[LIBRARY])
            if commits.get(MODEL, 0) > self.model_version:
                self._model, self.model_version = layout.MODELS.get(self._store, ONLY), commits[MODEL]

    def _follow(self, commits: int) -> None:
        missed = commits - self.commits
        feed = layout.FEED.read(self._store, range(self.commits + 1, commits + 1)) if self.commits else {}
        if len(feed) == missed:
            self._catch_up(list(feed.values()))
        else:
            self._reload()
        self.commits = commits

    def _catch_up(self, changes: list[Change]) -> None:
        aliases = layout.ALIASES.read(self._store, {id_ for change in changes for id_ in change.aliases})
        codes = layout.changed_codes(self._store, changes)
        self._read_images(
            {key for change in changes for key in change.images},
            {key for change in changes for key in change.vectors},
        )
        self.catalog.put_aliases(aliases)
        self.codes.put(codes)

    def _reload(self) -> None:
        """At the start, after falling so far behind that the feed is trimmed, and after the store has restarted."""
        if (layout.SETTINGS.get(self._store, ONLY) or self.library.settings).encoder != self.library.settings.encoder:
            raise SetupError("the library has been given another encoder; start this process again")
        aliases, codes = layout.ALIASES.scan(self._store), layout.all_codes(self._store)
        self.codes = CodeBook(self.catalog.vectors)
        self._index = Index(self.catalog)
        self.catalog.cut((layout.SUMMARY.get(self._store, ONLY) or Summary()).keys, aliases)
        known = set(range(len(self.catalog)))
        self._read_images(known, known)
        self.catalog.put_aliases(aliases)
        self.codes.put(codes)

    def _read_images(self, rows: set[int], vectors: set[int]) -> None:
        """Reads these again, and every new image. So it comes after any row that may name an image."""
        self.summary = layout.SUMMARY.get(self._store, ONLY) or Summary()
        if not (rows or self.summary.keys > len(self.catalog)):
            return
        encoder = self.library.settings.encoder
        self.space = layout.SPACES.get(self._store, encoder)
        new = set(range(len(self.catalog), self.summary.keys))
        changed = np.array(sorted(vectors | new), np.int64)
        self.catalog.reserve(self.summary.keys, len(self.centre))
        for keys in blocks(changed):
            packed = layout.vectors_in(encoder).read(self._store, keys.tolist())
            if packed:  # A stale image has no vector.
                self.catalog.put_vectors(np.array([*packed]), np.stack([*map(unpack_vector, packed.values())]))
        self.catalog.put_images(sorted(layout.IMAGES.read(self._store, rows | new).items()))
        self.codes.vectors_changed(vectors)
        if self.space:
            self._index.update(changed, self.centre)
