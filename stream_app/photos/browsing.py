"""The whole library in an order, from any place in it, for a person to look through."""

from typing import Literal

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys
from stream_app.core.events import Query
from stream_app.core.records import Record
from stream_app.models.taste.variety import merits
from stream_app.photos.best import MOST_MATCHES, standard_ratings
from stream_app.ranking.filters import Filter, passing
from stream_app.ranking.view import View
from stream_app.search.embedding import QueryEmbedding
from stream_app.search.matching import Matches, whole_view
from stream_app.taste.scores import Person, Scorer

Order = Literal["newest", "oldest", "added", "best"]

MOST_FOLDERS = 2000


class Entry(Record, frozen=True, omit_defaults=True, gc=False):
    """An image in a listing. `aspect` is width over height, for an image whose pixels the library has."""

    image: str
    aspect: float | None = None


class Month(Record, frozen=True):
    """A month such as `2024-06`, or null for the images with no date, and the place of its first image."""

    month: str | None
    offset: int


class FolderSize(Record, frozen=True):
    """A folder, and how many images lie below it."""

    folder: str
    images: int


class Listing(Record, frozen=True):
    """A stretch of the `total` images that match.

    `months` are those of all the matches, unless the best come first. `folders` are those of the whole library.
    """

    results: list[Entry]
    total: int
    months: list[Month]
    folders: list[FolderSize]


def listing(
    scorer: Scorer,
    person: Person,
    order: Order,
    stretch: slice,
    wanted: Filter | None = None,
    words: Query | None = None,
    hidden: bool = False,
) -> Listing:
    """The `wanted` images that fit the `words`, as in a search: the hidden ones, or else the others."""
    replica = scorer.replica
    catalog = replica.catalog
    everything = catalog.live_keys()
    everything = everything[catalog.hidden(everything) == hidden]
    if wanted and wanted.asker:
        everything = View(replica, Filter(asker=wanted.asker)).live_keys()
    keys = _matching(replica, everything, wanted or Filter(), words, hidden)
    months: list[Month] = []
    if order == "best":
        keys = _best_first(scorer, person, keys)
    else:
        with replica.lock.read_lock():
            dates = catalog.fields.dates("added" if order == "added" else "taken", keys)
        sign = 1 if order == "oldest" else -1
        rows = np.lexsort([sign * keys, sign * dates])  # NaN sorts last either way.
        keys = keys[rows]
        months = _months(dates[rows])
    given = keys[stretch]
    aspects = catalog.aspects(given).tolist()
    entries = [Entry(catalog.ids[key], aspect or None) for key, aspect in zip(given.tolist(), aspects, strict=True)]
    return Listing(entries, len(keys), months, _folders(replica, everything))


def _matching(replica: Replica, keys: Keys, wanted: Filter, words: Query | None, hidden: bool) -> Keys:
    allowed = passing(replica, wanted)
    if allowed is not None:
        keys = keys[allowed[keys]]
    keys = keys[~np.isin(keys, replica.catalog.find_all(wanted.exclude))]
    if not (words and len(keys)):
        return keys
    whole = whole_view(replica, wanted).of_hidden() if hidden else whole_view(replica, wanted)
    return Matches(whole, QueryEmbedding(replica, words), words).fitting(whole.among(keys), MOST_MATCHES)


def _best_first(scorer: Scorer, person: Person, keys: Keys) -> Keys:
    if not len(keys):
        return keys
    user_model = scorer.user_model(person)
    worth = merits(scorer.standard_scores(user_model.taste, keys), standard_ratings(scorer, user_model, keys))
    return keys[np.argsort(-worth, kind="stable")]


def _months(dates: Floats) -> list[Month]:
    """The months of sorted microseconds, which end with those that are NaN.

    >>> _months(np.array([0, 1e6, 3e12, np.nan]))
    [Month(month='1970-01', offset=0), Month(month='1970-02', offset=2), Month(month=None, offset=3)]
    """
    dated = dates[np.isfinite(dates)].astype(np.int64).astype("datetime64[us]").astype("datetime64[M]")
    starts = np.sort(np.unique(dated, return_index=True)[1]).tolist()
    months = [Month(str(dated[start]), start) for start in starts]
    return [*months, Month(None, len(dated))] if len(dated) < len(dates) else months


def _folders(replica: Replica, keys: Keys) -> list[FolderSize]:
    """The folders of these images and those above them, as a tree is read. Of too many, the largest stay."""
    with replica.lock.read_lock():
        sizes = replica.catalog.fields.folder_sizes(keys)
    kept = [FolderSize(folder, size) for folder, size in sizes.most_common(MOST_FOLDERS)]
    return sorted(kept, key=lambda each: each.folder.casefold().split("/"))
