"""The label codes, as callers and operators see them."""

from functools import partial

import numpy as np

from stream_app.core.errors import NotFoundError
from stream_app.core.records import Record
from stream_app.queries.listings import next_cursor, position
from stream_app.queries.results import Result
from stream_app.replica.follower import Replica
from stream_app.state.tables.codes import HEIRS, follow_heirs

IMAGES_PER_CODE = 100


class CodeImage(Result, frozen=True, kw_only=True):
    """An image of a label code, with the number of the code's sessions that picked it."""

    confidence: int


class ListedCode(Record, frozen=True):
    """A label code. `confidence` is the sum over all the code's images, listed or not."""

    code: int
    name: str | None
    confidence: int
    images: list[CodeImage]


class CodePage(Record, frozen=True):
    """A page of label codes."""

    codes: list[ListedCode]
    next: str | None


def codes(replica: Replica, cursor: str | None, count: int) -> CodePage:
    """A page of the codes, in the order of their numbers. A code with no live image is left out."""
    start = position(cursor)
    listed = []
    with replica.lock:
        replica.refresh()
        for number in sorted(number for number in replica.codes if number >= start):
            code = _listed(replica, number)
            if code.images:
                listed.append(code)
            if len(listed) > count:
                break
    return CodePage(listed[:count], next_cursor([each.code for each in listed], count))


def standing(replica: Replica, number: int, field: str) -> int:
    """The code that has this number, or that the one which had it has merged into."""
    heir = follow_heirs(partial(HEIRS.get, replica.library.store), number)
    replica.refresh()
    if heir not in replica.codes:
        raise NotFoundError(f"{field}: there is no code {number}; GET /v1/codes lists them")
    return heir


def _listed(replica: Replica, number: int) -> ListedCode:
    code = replica.codes[number]
    core = np.array(replica.codes.core(number), np.int64)
    members = {
        replica.catalog.ids[key]: code.members[key].confidence for key in core[replica.catalog.shown(core)].tolist()
    }
    best = [id_ for id_, confidence in members.items() if confidence][:IMAGES_PER_CODE]
    images = [CodeImage(image=id_, aspect=replica.catalog.aspect(id_), confidence=members[id_]) for id_ in best]
    return ListedCode(number, code.name or None, code.confidence, images)
