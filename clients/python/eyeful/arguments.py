"""The arguments that many calls share, and the forms in which they are sent."""

import base64
import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypedDict, TypeVar

from eyeful.answers import Id

BATCH = 1000
MOST_FEEDS = 100
MOST_FEED_RESULTS = 2400

T = TypeVar("T")


class Filters(TypedDict, total=False):
    """What every ranking and listing takes. A result has all the `tags`, an id below the `folder`, and meets `where`.

    A `where` is such as `{"price": {"$lt": 20}, "taken": {"$gte": date(2024, 6, 1)}}`.
    """

    tags: Iterable[str]
    folder: str | None
    exclude: Iterable[Id]
    where: Mapping[str, Any] | None


class Options(Filters, total=False):
    """What every ranking takes. Each result brings along the `fields` that it is to `include`."""

    n: int
    include: Iterable[str]
    liked: Iterable[Id]


class Boost(TypedDict):
    """A lift for the images that meet `where`. A `weight` of 1 counts as one more star out of five does."""

    where: Mapping[str, Any]
    weight: float


class CappedOptions(Options, total=False):
    """What a list takes too. A `cap` such as `{"photographer": 2}` allows so many for each value on a page."""

    cap: Mapping[str, int]


class RankingOptions(CappedOptions, total=False):
    """What recommendations, the best images and searches take too."""

    boost: Iterable[Boost]


class FeedOptions(Filters, total=False):
    """What the feeds of many users take."""

    include: Iterable[str]
    cap: Mapping[str, int]
    boost: Iterable[Boost]


class SearchOptions(RankingOptions, total=False):
    """What a search takes too: phrases to `avoid`, between commas, and whether to `fold` near copies."""

    avoid: str | None
    fold: bool


class SessionOptions(SearchOptions, total=False):
    """What a session takes too: the `facets` to count, and a field to `sort` by, such as "price" or "-price"."""

    facets: Iterable[str]
    sort: str | None


def for_json(options: Filters) -> dict[str, Any]:
    return {
        name: value if name in ("n", "folder", "avoid", "fold", "where", "cap", "sort") else as_list(value)
        for name, value in dict[str, Any](options).items()
    }


def for_url(filters: Filters) -> dict[str, Any]:
    return {"tag" if name == "tags" else name: value for name, value in for_json(filters).items()}


def as_list(items: Iterable[T]) -> list[T]:
    return list(_not_text(items))


def _not_text(items: Iterable[T]) -> Iterable[T]:
    if isinstance(items, str):
        raise TypeError(f"{items!r} would be taken letter by letter; put it in a list")
    return items


def in_batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    rest = iter(_not_text(items))
    while batch := list(islice(rest, size)):
        yield batch


def as_base64(vector: Iterable[float]) -> str:
    numbers = vector.tolist() if hasattr(vector, "tolist") else list(vector)
    return base64.b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode()
