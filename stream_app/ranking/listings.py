"""The listings of a library, a page at a time. A page's `next` is the cursor of the one after it."""

from datetime import datetime

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import FOLDERS, IMAGES, SOURCES, WATCHES, vectors_in
from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import unpack_vector
from stream_app.core.fields import Value
from stream_app.core.photos import Shot
from stream_app.core.records import Record
from stream_app.ranking.filters import Filter, passing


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


def look_up(
    replica: Replica, ids: list[str], with_vectors: bool, with_files: bool, with_shots: bool = False
) -> list[ListedImage | None]:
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


def _listed(
    replica: Replica, keys: list[int], with_vectors: bool, with_files: bool, with_shots: bool = False
) -> list[ListedImage]:
    store = replica.library.store
    filed = keys if with_files else []
    vectors = vectors_in(replica.library.settings.space).read(store, keys if with_vectors else [])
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
