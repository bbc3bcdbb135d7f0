"""The tables of what the E and M steps have learned.

Nearly every rating of a commit is by another user, so a profile is fixed-width bytes that a commit handles as columns.
A large model's effects of images go ahead in parts, and one small commit publishes it.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_app.core.arrays import Floats, Keys
from stream_app.core.errors import UnavailableError
from stream_app.core.privacy import Step
from stream_app.core.records import Record
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.taste.model import Model
from stream_app.models.taste.topics import TOPICS
from stream_app.storage.partitions import MODEL_PARTS
from stream_app.storage.store import Store, check_fence, checkpoint_of
from stream_app.storage.table import Table

PROFILE = np.dtype(
    [
        ("edition", "<u8"),
        ("edited", "<u8"),
        ("ratings", "<u4"),
        ("pending", "<u4"),
        ("unrated", "<u4"),
        ("offset", "<f8"),
        ("evidence", "<f4", TOPICS),
    ]
)
"""The fields of `Profile` as they are stored."""

Rows = NDArray[np.void]


class Profile(NamedTuple):
    """What the E step has learned about one user.

    `edited` is the last commit that changed their ratings, and `unrated` counts the interactions that imply none.
    `evidence` has the log Bayes factor of each slot's topic, for one `edition` of the topics. A new rating ends that.
    """

    edition: int = 0
    edited: int = 0
    ratings: int = 0
    pending: int = 0
    unrated: int = 0
    offset: float = 0.0
    evidence: tuple[float, ...] = (0.0,) * TOPICS

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        fields: Any = np.frombuffer(packed, PROFILE).item()
        return cls._make([*fields[:-1], tuple(fields[-1].tolist())])

    def packed(self) -> bytes:
        return np.array(tuple(self), PROFILE).tobytes()


class Edits(NamedTuple):
    """The `images` of all the rows of a user that have changed after the commit `since`."""

    since: int
    images: tuple[int, ...]


PACKED_PROFILES: Table[int, bytes] = Table("tastes", bytes, owner="key")  # by user key
PROFILES = PACKED_PROFILES.read_as(Profile.unpacked)
EDITS: Table[int, Edits] = Table("edited_images", Edits, owner="key")  # by the key of a user who has many ratings


class Coverage(Record, frozen=True, kw_only=True):
    """By partition, the last commit that an M step has seen, and the last that all of STATISTICS includes.

    What the model has not been given waits for the next `step`. The library `has_had_a_crowd` once one was full.
    A model that is still moving has `steps_left`, which are taken even if nothing is new.
    """

    fitted: dict[int, int] = {}
    saved: dict[int, int] = {}
    step: Step = Step()
    has_had_a_crowd: bool = False
    steps_left: int = 0


class SaveProgress(Record, frozen=True, kw_only=True):
    """How far the last save of STATISTICS has come.

    By partition, the blocks below `next_block` include the commits up to `after`, and the others those up to `before`.
    """

    before: dict[int, int]
    after: dict[int, int]
    next_block: int = 0


class Effects(NamedTuple):
    """A part of the shared layer's arrays that have an entry for each rated image."""

    rated: Keys
    effects: Floats
    counts: Floats


class ModelParts(NamedTuple):
    """The range of the keys in EFFECTS that continue the model's own arrays."""

    first: int = 1
    end: int = 1


class Errors(Record, frozen=True, kw_only=True):
    """The newest errors of predictions that were made before their ratings were learned, on the standard scale."""

    recent: list[float] = []
    rmse: float | None = None
    tested: int = 0
    drifts: int = 0
    drifted: int | None = None
    tested_at_drift: int = 0


ERRORS: Table[int, Errors] = Table("errors", Errors)
MODELS: Table[int, Model] = Table("models", Model)  # Read it with `stored_model`.
PARTS: Table[int, ModelParts] = Table("model_parts", ModelParts)
EFFECTS: Table[int, Effects] = Table("effects", Effects)  # by the number of the commit that wrote them
SAVES: Table[int, SaveProgress] = Table("saves", SaveProgress)
STATISTICS: Table[int, Floats] = Table("statistics", Floats)  # blocks of the images' moments
COVERAGE: Table[int, Coverage] = Table("coverage", Coverage)


IMAGES_PER_PART = 250_000  # 4 MB


class PartWriter:
    """The writer of the partition that takes what is too large for one commit of the M step."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checkpoint = checkpoint_of(store, MODEL_PARTS)

    def begin(self) -> Transaction:
        return Transaction(self._store, MODEL_PARTS, self._checkpoint)

    def commit(self, transaction: Transaction) -> None:
        self._checkpoint = transaction.commit()

    def check_fence(self) -> None:
        check_fence(self._store, MODEL_PARTS, self._checkpoint)

    def put_model(self, publishing: Transaction, model: Model | None) -> None:
        """Commits all but the first part of the effects. `publishing` gets the rest, and drops the last model's."""
        first = self._checkpoint.commits + 1
        if model:
            shared = model.shared
            whole = Effects(shared.rated, shared.effects, shared.counts)
            for start in range(IMAGES_PER_PART, len(shared.rated), IMAGES_PER_PART):
                transaction = self.begin()
                transaction[EFFECTS][transaction.number] = _part(whole, start)
                self.commit(transaction)
            model = _with_effects(model, _part(whole, 0))
        # This also drops the parts of a model that a crash left unpublished.
        for number in range((publishing[PARTS][ONLY] or ModelParts()).first, first):
            publishing[EFFECTS][number] = None
        publishing[PARTS][ONLY] = ModelParts(first, self._checkpoint.commits + 1)
        publishing[MODELS][ONLY] = model


def stored_model(store: Store) -> Model | None:
    """The published model, whole. If another is published meanwhile, it reads that one."""
    while True:
        parts = PARTS.get(store, ONLY)
        model = MODELS.get(store, ONLY)
        numbers = range(*parts) if parts and model else range(0)
        rest = [EFFECTS.get(store, number) for number in numbers]
        if PARTS.get(store, ONLY) == parts:
            break
    if not (model and rest):
        return model
    found = [part for part in rest if part]
    if len(found) < len(rest):
        raise UnavailableError("a part of the model is missing from the store; restore the store from a backup")
    first = Effects(model.shared.rated, model.shared.effects, model.shared.counts)
    return _with_effects(model, Effects(*map(np.concatenate, zip(first, *found, strict=True))))


def _part(whole: Effects, start: int) -> Effects:
    rows = slice(start, start + IMAGES_PER_PART)
    return Effects(whole.rated[rows], whole.effects[rows], whole.counts[rows])


def _with_effects(model: Model, effects: Effects) -> Model:
    return model.replace(shared=model.shared.replace(**effects._asdict()))
