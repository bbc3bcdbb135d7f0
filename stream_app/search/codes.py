"""The label codes, as callers and operators see them."""

import heapq
from functools import partial

import numpy as np

from stream_app.catalog.catalog import Catalog
from stream_app.catalog.replica import Replica
from stream_app.core.errors import NotFoundError
from stream_app.core.records import Record
from stream_app.ranking.listings import next_cursor, position
from stream_app.ranking.results import Result
from stream_app.search.tables import SUCCESSORS, surviving_code

IMAGES_PER_CODE = 100
PEOPLE_FOR_PUBLIC_WORDS = 2  # Words that one person has searched for are that person's own.
_KEYS = 2**32  # more than a library has


class CodeImage(Result, frozen=True, kw_only=True):
    """An image of a label code, with the number of people who picked it."""

    confidence: int


class ListedCode(Record, frozen=True):
    """A label code. `confidence` is the sum over all the code's images, listed or not.

    Unless an operator has `named` it, its `name` is the words that most people have found it by, if there are any.
    """

    code: int
    name: str | None
    named: bool
    confidence: int
    images: list[CodeImage]


class CodePage(Record, frozen=True):
    """A page of label codes."""

    codes: list[ListedCode]
    next: str | None


class CodeImagePage(Record, frozen=True):
    """A page of one label code's images."""

    images: list[CodeImage]
    next: str | None


def codes(replica: Replica, cursor: str | None, count: int, *, public: bool = False) -> CodePage:
    """A page of the codes, in the order of their numbers. A code with no live image is left out.

    A `public` page names no code by words that only one person has searched for.
    """
    start = position(cursor)
    listed = []
    with replica.lock.read_lock():
        for number in sorted(number for number in replica.codes if number >= start):
            code = _listed(replica, number, PEOPLE_FOR_PUBLIC_WORDS if public else 1)
            if code.images:
                listed.append(code)
            if len(listed) > count:
                break
    return CodePage(listed[:count], next_cursor([each.code for each in listed], count))


def code_images(replica: Replica, number: int, cursor: str | None, count: int) -> CodeImagePage:
    """A page of all the live images that were picked into a code, the most confident first."""
    start = position(cursor) if cursor else None
    successor = standing(replica, number, "code")
    with replica.lock.read_lock():
        members = replica.codes.confidences(successor) if successor in replica.codes else {}  # It may have just gone.
        images, places = _most_confident(replica.catalog, members, count, start)
    return CodeImagePage(images, next_cursor(places, count))


def standing(replica: Replica, number: int, field: str) -> int:
    """The code that has this number, or that the one which had it has merged into."""
    successor = surviving_code(partial(SUCCESSORS.get, replica.library.store), number)
    if successor not in replica.codes:
        raise NotFoundError(f"{field}: there is no code {number}; GET /v1/codes lists them")
    return successor


def _listed(replica: Replica, number: int, fewest_people: int) -> ListedCode:
    code = replica.codes[number]
    confidences = replica.codes.confidences(number)
    images, _ = _most_confident(replica.catalog, confidences, IMAGES_PER_CODE)
    name = code.label.name
    return ListedCode(number, name or code.words(fewest_people) or None, bool(name), sum(confidences.values()), images)


def _most_confident(
    catalog: Catalog, confidences: dict[int, int], count: int, start: int | None = None
) -> tuple[list[CodeImage], list[int]]:
    """So many of a code's live images from the place `start` on, and their places with that of the next."""
    picked = np.array([*confidences], np.int64)
    # One number holds both sort keys, so a cursor keeps its place as other images come and go.
    keys = {key - _KEYS * confidences[key]: key for key in picked[catalog.shown(picked)].tolist()}
    places = heapq.nsmallest(count + 1, (place for place in keys if start is None or place >= start))
    ids = {catalog.ids[keys[place]]: confidences[keys[place]] for place in places[:count]}
    return [CodeImage(image=id_, aspect=catalog.aspect(id_), confidence=ids[id_]) for id_ in ids], places
