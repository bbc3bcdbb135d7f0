from typing import Annotated

import msgspec
from litestar import post
from litestar.concurrency import sync_to_thread

from stream_app.errors import InvalidInputError
from stream_app.events import Query
from stream_app.intake import Id, Input, Picks, Text, Vector, accept_vector
from stream_app.queries.results import Result, results
from stream_app.queries.sessions import Viewer
from stream_app.records import Record
from workers.query.openapi import FILE, described
from workers.query.requests import (
    PAGE,
    Call,
    Count,
    Wait,
    form_body,
    is_multipart,
    json_body,
)
from workers.query.worker import QueryWorker, Worker


class NewSession(Input, frozen=True):
    """Give one of `image`, `text` and `vector`. `taste` is the weight of the user's taste, and 0 turns it off."""

    image: Id | None = None
    text: Text | None = None
    vector: Vector | None = None
    user: Id | None = None
    taste: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 1.0
    n: Count = PAGE


class NewSelection(Input, frozen=True):
    session: str
    selected: Picks
    rejected: Picks = []
    n: Count = PAGE


class Preliminary(Record, frozen=True):
    session: str
    results: list[Result]


class Final(Record, frozen=True):
    results: list[Result]


@post(
    "/sessions",
    status_code=200,
    operation_class=described(
        NewSession,
        {
            "file": FILE,
            "options": {"type": "string"},
            "user": {"type": "string"},
            "taste": {"type": "number"},
            "n": {"type": "integer"},
        },
    ),
)
async def open_session(request: Call, worker: Worker) -> Preliminary:
    """The preliminary query, by a library image, a text, a vector or a file. The file is not kept.

    A form gives the other fields one by one, or as JSON in `options`.
    """
    files: list[tuple[str, bytes]] = []
    if is_multipart(request):
        files, fields = await form_body(request)
        try:
            asked = msgspec.convert(
                msgspec.json.decode(fields.pop("options", "{}"), type=dict) | fields, NewSession, strict=False
            )
        except msgspec.DecodeError as error:
            raise InvalidInputError(f"form: {error}; see /openapi.json") from error
    else:
        asked = await json_body(request, NewSession)
    return await sync_to_thread(_preliminary, worker, asked, files)


@post("/selections", status_code=200, operation_class=described(NewSelection))
async def select(request: Call, worker: Worker, wait: Wait = False) -> Final:
    """The final query. The picks also teach the label codes. Post again to refine."""
    asked = await json_body(request, NewSelection)
    selected, rejected = list(map(str, asked.selected)), list(map(str, asked.rejected))
    session, event = await sync_to_thread(worker.searcher.select, asked.session, selected, rejected)
    final = await sync_to_thread(worker.searcher.final, session, asked.n)
    await sync_to_thread(worker.searcher.keep, session)
    await worker.publish([event], wait)
    return Final(results(worker.replica.catalog, final))


def _preliminary(worker: QueryWorker, asked: NewSession, files: list[tuple[str, bytes]]) -> Preliminary:
    if len(files) + sum(each is not None for each in (asked.image, asked.text, asked.vector)) != 1:
        raise InvalidInputError("body: a session has one query; give one of image, text, vector or a file")
    if files:
        query = Query(vector=worker.encode_file(*files[0]).vector)
    elif asked.text is not None:
        query = Query(vector=worker.encode_text(asked.text), text=asked.text)
    elif asked.vector is not None:
        query = Query(vector=accept_vector(asked.vector, worker.width(), "vector"))
    else:
        query = Query(image=str(asked.image))
    viewer = None if asked.user is None else Viewer(worker.library.user_hash(str(asked.user)), asked.taste)
    session = worker.searcher.preliminary(query, asked.n, viewer)
    return Preliminary(session.id, results(worker.replica.catalog, session.page.shown))


ROUTES = [open_session, select]
