"""The listings of a library, a page at a time. A page's `next` is the cursor of the one after it."""

import heapq
from datetime import datetime
from itertools import islice

import numpy as np

from stream_app.core import clock
from stream_app.core.actions import Rating
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import DeadLetter, unpack_vector
from stream_app.core.fields import Value
from stream_app.core.interactions import Interaction
from stream_app.core.records import Record
from stream_app.core.shots import Shot
from stream_app.replica.filters import Filter, passing
from stream_app.replica.follower import Replica
from stream_app.replica.histories import profile_of
from stream_app.state.people import identity
from stream_app.state.tables.dead_letters import DEAD_LETTERS
from stream_app.state.tables.images import FOLDERS, IMAGES, SOURCES, WATCHES, vectors_in
from stream_app.state.tables.ratings import PENDING, RATINGS


class ListedImage(Record, frozen=True, omit_defaults=True):
    """An image, with its vector, its file and its shot if they were asked for.

    `taken` and `camera` are from its file. `taken` is on the camera's clock, and so has no zone.
    """

    id: str
    aspect: float | None = None
    vector: list[float] | None = None
    path: str | None = None
    digest: str | None = None
    tags: tuple[str, ...] = ()
    hidden: bool = False
    shot: Shot | None = None
    fields: dict[str, Value] = {}
    taken: datetime | None = None
    camera: str = ""
    uploaded: bool = False


class ListedFolder(Record, frozen=True):
    """A photo folder, and the prefix of its photos' ids."""

    path: str
    prefix: str


class Folders(Record, frozen=True):
    """The photo folders. `owners` says, by path, whose stars are in those for which someone has been named."""

    folders: list[ListedFolder]
    owners: dict[str, str]


class ImagePage(Record, frozen=True):
    """A page of images."""

    images: list[ListedImage]
    next: str | None


class ListedRating(Record, frozen=True):
    """One of a user's ratings."""

    image: str
    rating: float
    time: datetime


class RatingPage(Record, frozen=True):
    """A page of a user's ratings."""

    ratings: list[ListedRating]
    next: str | None


class ListedInteraction(Record, frozen=True):
    """The interaction that stands for one image."""

    image: str
    type: Interaction
    time: datetime


class InteractionPage(Record, frozen=True):
    """A page of a user's interactions."""

    interactions: list[ListedInteraction]
    next: str | None


class UserSummary(Record, frozen=True):
    """A user's totals.

    `topic_counts` sums the topic posteriors of the `ratings` that are learned; `topics` is theta.
    """

    ratings: int
    pending: int
    topic_counts: list[float]
    topics: list[float]


class ListedDeadLetter(Record, frozen=True):
    """An event that could not be learned, with the cause."""

    id: str
    event: str
    cause: str
    time: datetime


class DeadLetterPage(Record, frozen=True):
    """A page of dead letters."""

    letters: list[ListedDeadLetter]
    next: str | None


def look_up(
    replica: Replica, ids: list[str], with_vectors: bool, with_files: bool, with_shots: bool = False
) -> list[ListedImage | None]:
    replica.refresh()
    keys = [replica.catalog.find(id_) for id_ in ids]
    found = [key for key in keys if key is not None]
    listed = dict[int | None, ListedImage](
        zip(found, _listed(replica, found, with_vectors, with_files, with_shots), strict=True)
    )
    return [listed.get(key) for key in keys]


def images(
    replica: Replica,
    cursor: str | None,
    count: int,
    with_vectors: bool = False,
    with_files: bool = False,
    hidden: bool = False,
    wanted: Filter | None = None,
) -> ImagePage:
    """A page of the hidden images, or else of all the others, in the order of their arrival."""
    replica.refresh()
    wanted = wanted or Filter()
    allowed = passing(replica, wanted)
    live = replica.catalog.live_keys() if allowed is None else np.flatnonzero(allowed)
    live = live[live >= position(cursor)]
    live = live[replica.catalog.live(live) & ~np.isin(live, replica.catalog.find_all(wanted.exclude))]
    keys = live[replica.catalog.shown(live) != hidden][: count + 1].tolist()
    return ImagePage(_listed(replica, keys[:count], with_vectors, with_files), next_cursor(keys, count))


def folders(replica: Replica) -> Folders:
    stored = sorted(FOLDERS.scan(replica.library.store).items())
    watches = WATCHES.scan(replica.library.store).values()
    owners = {watch.path.decode(errors="replace"): watch.user for watch in watches if not watch.is_guess}
    return Folders([ListedFolder(path.decode(errors="replace"), prefix) for prefix, path in stored], owners)


def ratings(replica: Replica, user: str, cursor: str | None, count: int) -> RatingPage:
    """A page of a user's ratings, with those that their interactions imply."""
    standing = (
        ListedRating(id_, row.value, clock.to_datetime(row.time))
        for id_, row in rows_of(replica, user, cursor)
        if row.value is not None
    )
    rows = list(islice(standing, count + 1))
    return RatingPage(rows[:count], rows[count].image if len(rows) > count else None)


def interactions(replica: Replica, user: str, cursor: str | None, count: int) -> InteractionPage:
    """A page of a user's interactions. With likes, the ratings 1 and 0 are among them."""
    standing = (
        ListedInteraction(id_, interaction, clock.to_datetime(row.time))
        for id_, row in rows_of(replica, user, cursor)
        if (interaction := row.interaction_on(replica.library.settings.scale))
    )
    rows = list(islice(standing, count + 1))
    return InteractionPage(rows[:count], rows[count].image if len(rows) > count else None)


def rows_of(replica: Replica, user: str, cursor: str | None = None) -> list[tuple[str, Rating]]:
    """A user's rows from the cursor on. They go by image id, so a pending one keeps its place when its image comes."""
    key, _ = profile_of(replica, identity(replica.library, user))
    store = replica.library.store
    own = [] if key is None else [key]
    pending = PENDING.scan(store, own)
    learned = RATINGS.scan(store, own)
    replica.refresh()
    ids = replica.catalog.ids
    unseen = IMAGES.read(store, (image for _, image in learned if image >= len(ids)))  # if it is stalled
    by_id = {id_: rating for (_, id_), rating in pending.items()}
    by_id |= {unseen[key].id if key in unseen else ids[key]: rating for (_, key), rating in learned.items()}
    return sorted((id_, row) for id_, row in by_id.items() if id_ >= (cursor or ""))


def user_summary(replica: Replica, user: str) -> UserSummary:
    _, profile = profile_of(replica, identity(replica.library, user))
    replica.refresh()
    theta = replica.model.topics.theta(np.array(profile.topic_counts))
    return UserSummary(profile.ratings, profile.pending, list(profile.topic_counts), theta.tolist())


def letters(replica: Replica, cursor: str | None, count: int) -> DeadLetterPage:
    stored = DEAD_LETTERS.scan(replica.library.store)
    ids = heapq.nsmallest(count + 1, (id_ for id_ in stored if id_ >= (cursor or "")))
    return DeadLetterPage([listed_letter(stored[id_]) for id_ in ids[:count]], ids[count] if len(ids) > count else None)


def listed_letter(letter: DeadLetter) -> ListedDeadLetter:
    event = letter.content.decode(errors="replace")
    return ListedDeadLetter(letter.id, event, letter.cause, clock.to_datetime(letter.time))


def _listed(
    replica: Replica, keys: list[int], with_vectors: bool, with_files: bool, with_shots: bool = False
) -> list[ListedImage]:
    store = replica.library.store
    filed = keys if with_files else []
    vectors = vectors_in(replica.library.settings.encoder).read(store, keys if with_vectors else [])
    rows = IMAGES.read(store, keys)
    sources = SOURCES.read(store, filed)
    listed = []
    for key in keys:
        id_ = replica.catalog.ids[key]
        source = sources.get(key)
        upload = rows[key].upload if with_files else None
        vector = unpack_vector(vectors[key]).tolist() if key in vectors else None
        path = source.path.decode(errors="replace") if source and source.path else None
        digest = source.digest if source else upload
        labels = rows[key].labels
        image = ListedImage(id_, replica.catalog.aspect(id_), vector, path, digest, labels.tags, labels.hidden)
        image = image.replace(fields=labels.fields, uploaded=upload is not None)
        if shot := rows[key].shot:
            image = image.replace(shot=shot if with_shots else None, taken=_taken(shot), camera=shot.camera)
        listed.append(image)
    return listed


def _taken(shot: Shot) -> datetime | None:
    return None if shot.taken is None else clock.to_datetime(round(shot.taken * clock.SECOND)).replace(tzinfo=None)


def position(cursor: str | None) -> int:
    try:
        return int(cursor or 0)
    except ValueError:
        raise InvalidInputError("cursor: it is not from this listing; pass `next` back as it came") from None


def next_cursor(positions: list[int], count: int) -> str | None:
    return str(positions[count]) if len(positions) > count else None
