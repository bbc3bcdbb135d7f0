"""What the client sends and gets. Fields that a later service adds are ignored."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

Id = str | int


class Rating(NamedTuple):
    """A plain tuple will do as well. `time` is a datetime with a zone, or Unix seconds."""

    user: Id
    image: Id
    rating: float
    time: datetime | float | None = None


class Interaction(NamedTuple):
    """A plain tuple will do as well. `type` is shown, click, like, save, download, purchase, dislike or keep."""

    user: Id
    image: Id
    type: str
    time: datetime | float | None = None


class Rater(Struct, frozen=True):
    """What a user has said of an image. They have a rating or an interaction for so many `images` in all."""

    user: str
    rating: float | None
    type: str | None
    time: datetime
    images: int


class ActiveUser(Struct, frozen=True):
    """A user with a rating or an interaction for so many `images`, who last wrote at `active`."""

    user: str
    images: int
    active: datetime


class Rate(Struct, frozen=True):
    """One measure in both groups. The personal feed's `lift` and its interval are `None` while it is too early."""

    measure: str
    personal: float | None
    held_out: float | None
    lift: float | None
    low: float | None
    high: float | None
    verdict: str


class Comparison(Struct, frozen=True):
    """The personal feed beside popularity. `users` counts the groups "personal" and "held_out"."""

    share: float
    started: datetime
    stopped: datetime | None
    confidence: float
    users: dict[str, int]
    rates: list[Rate]


class Status(Struct, frozen=True):
    images: int
    users: int
    ratings: int
    pending: int
    codes: int
    dead_letters: int
    lag: int
    fitting: int
    failing: list[str]
    indexing: int
    skipped: int
    encoder: str
    width: int | None
    scale: str
    time: datetime
    error: dict[str, Any]
    holdout: Comparison | None = None


class Token(Struct, frozen=True):
    token: str
    expires: datetime


class Image(Struct, frozen=True):
    """`path` is the file's on the service's machine, and `digest` the SHA-256 of its content.

    `taken` is on the camera's clock, and so has no zone.
    """

    id: str
    vector: list[float] | None = None
    path: str | None = None
    digest: str | None = None
    tags: tuple[str, ...] = ()
    hidden: bool = False
    shot: dict[str, Any] | None = None
    fields: dict[str, Any] = {}
    taken: datetime | None = None
    camera: str | None = None


class CodeImage(Struct, frozen=True):
    """An image of a label code. `confidence` is the number of people who picked it."""

    image: str
    confidence: int
    aspect: float | None = None


class Code(Struct, frozen=True):
    """A label code. Unless an operator has `named` it, its `name` is the words that most people found it by."""

    code: int
    name: str | None
    named: bool
    confidence: int
    images: list[CodeImage]


class Score(Struct, frozen=True):
    """Both are `None` for an unknown image."""

    image: str
    score: float | None
    stddev: float | None


class Leaning(Struct, frozen=True):
    """What a person leans toward or away from, the strongest first."""

    words: list[str]
    images: list[str]


class Membership(Struct, frozen=True):
    """The probability that a person belongs to a topic."""

    topic: int
    probability: float


class Topic(Struct, frozen=True):
    """A taste that a `share` of the raters have, with the subjects and images that it favours and does not."""

    topic: int
    name: str
    share: float
    people: int
    likes: list[str]
    dislikes: list[str]
    best: list[str]
    worst: list[str]


class Portrait(Struct, frozen=True):
    """What a person likes `more` and `less` than is usual, going by so many `ratings`, and their `topics`."""

    ratings: int
    more: Leaning
    less: Leaning
    topics: list[Membership] = []


class Why(Struct, frozen=True):
    """The `reason` is "similar" to the liked `image`, "crowd", "popular", "new", "taste", "appeal" or "holdout"."""

    reason: str
    image: str | None = None


class Result(Struct, frozen=True):
    """Only a recommendation has a `why`. A search's result has a `relevance`, and its near `copies`.

    The best and the worst have the user's own `rating`, and the worst their `reasons`.
    """

    image: str
    score: float | None = None
    aspect: float | None = None
    why: Why | None = None
    relevance: float | None = None
    copies: tuple[str, ...] = ()
    rating: float | None = None
    reasons: tuple[str, ...] = ()
    fields: dict[str, Any] = {}


class Spare(Struct, frozen=True):
    """A photo that another stands for. Its `kind` is "identical", "near copy" or "burst"."""

    image: str
    kind: str


class Duplicate(Struct, frozen=True):
    """The photo to `keep`, and the `others` that it stands for."""

    keep: str
    others: list[Spare]


class Page(Struct, frozen=True):
    """Pass `next` as `cursor` for the page after it. A session's pages have the `total` of the images that fit."""

    results: list[Result]
    next: str | None = None
    total: int | None = None

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    @property
    def images(self) -> list[str]:
        return [result.image for result in self.results]


class Taught(Struct, frozen=True):
    """What the user has picked and rejected for a query before. Withdraw these in the session to undo it."""

    selected: list[str] = []
    rejected: list[str] = []


class Session(Page, frozen=True, kw_only=True):
    """A search's first page. If `nothing_fits` its text, the results are merely the nearest."""

    session: str
    facets: dict[str, dict[str, int]] = {}
    nothing_fits: bool = False
    taught: Taught = Taught()
