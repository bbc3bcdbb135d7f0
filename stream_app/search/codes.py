"""The label codes, as callers and operators see them."""

import heapq
from functools import partial

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.errors import NotFoundError
from stream_app.core.privacy import ENTRY_PEOPLE
from stream_app.core.records import Record
from stream_app.models.retrieval.codes import CodeBook
from stream_app.ranking.filters import Asker, Filter
from stream_app.ranking.listings import next_cursor, position
from stream_app.ranking.results import Result
from stream_app.ranking.view import View
from stream_app.search.tables import SUCCESSORS, surviving_code

IMAGES_PER_CODE = 100
_KEYS = 2**32  # more than a library has


class CodeImage(Result, frozen=True, kw_only=True):
    """An image of a label code, with the number of people who picked it."""

    confidence: int


class ListedCode(Record, frozen=True):
    """A label code. `confidence` is the sum over all the code's images, on this page or not.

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


def codes(replica: Replica, cursor: str | None, count: int, asker: Asker | None = None) -> CodePage:
    """A page of the codes, in the order of their numbers. A code with no image to list is left out."""
    start = position(cursor)
    view = View(replica, Filter(asker=asker))
    listed = []
    with view.codes() as book:
        for number in sorted(number for number in book if number >= start):
            if confidences := _confidences(view, book, number):
                code = book[number]
                words = code.words(ENTRY_PEOPLE, besides=asker.person) if asker else code.words()
                images, _ = _most_confident(view, confidences, IMAGES_PER_CODE)
                name = code.label.name
                total = sum((confidences if asker else book.confidences(number)).values())
                listed += [ListedCode(number, name or words or None, bool(name), total, images)]
            if len(listed) > count:
                break
    return CodePage(listed[:count], next_cursor([each.code for each in listed], count))


def code_images(
    replica: Replica, number: int, cursor: str | None, count: int, asker: Asker | None = None
) -> CodeImagePage:
    """A page of all the live images that were picked into a code, the most confident first."""
    start = position(cursor) if cursor else None
    view = View(replica, Filter(asker=asker))
    successor = number if asker else standing(replica, number, "code")
    with view.codes() as book:
        members = _confidences(view, book, successor) if successor in book else {}  # It may have just gone.
    if asker and not members:
        raise NotFoundError(f"code: there is no code {number}; GET /v1/codes lists them")
    images, places = _most_confident(view, members, count, start)
    return CodeImagePage(images, next_cursor(places, count))


def standing(replica: Replica, number: int, field: str) -> int:
    """The code that has this number, or that the one which had it has merged into."""
    successor = surviving_code(partial(SUCCESSORS.get, replica.library.store), number)
    if successor not in replica.codes:
        raise NotFoundError(f"{field}: there is no code {number}; GET /v1/codes lists them")
    return successor


def _confidences(view: View, book: CodeBook, number: int) -> dict[int, int]:
    """A code's images that may be listed, with their confidences. For a token, three others must have picked each."""
    confidences = book.confidences(number)
    picked = np.array([*confidences], np.int64)
    images = picked[view.live(picked)].tolist()
    if view.asker:
        images = [image for image in images if book[number].pickers_besides(view.asker.person, image) >= ENTRY_PEOPLE]
    return {image: confidences[image] for image in images}


def _most_confident(
    view: View, confidences: dict[int, int], count: int, start: int | None = None
) -> tuple[list[CodeImage], list[int]]:
    """So many of a code's images from the place `start` on, and their places with that of the next."""
    catalog = view.replica.catalog
    # One number holds both sort keys, so a cursor keeps its place as other images come and go.
    keys = {key - _KEYS * confidences[key]: key for key in confidences}
    places = heapq.nsmallest(count + 1, (place for place in keys if start is None or place >= start))
    ids = {catalog.ids[keys[place]]: confidences[keys[place]] for place in places[:count]}
    return [CodeImage(image=id_, aspect=catalog.aspect(id_), confidence=ids[id_]) for id_ in ids], places
