"""The routes that search: sessions, selections and similar images."""

from typing import Annotated

import msgspec
from litestar import get, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody, QueryParameter

from stream_app.core.errors import InvalidInputError
from stream_app.core.events import Query, Selected
from stream_app.core.records import Record
from stream_app.library.validation import (
    FieldName,
    Id,
    Input,
    Picks,
    Text,
    Time,
    Vector,
    accept_id,
    accept_times,
    accept_vector,
)
from stream_app.models.retrieval.answers import ANSWERS
from stream_app.ranking.results import Result
from stream_app.search.pages import Session
from stream_app.search.ranker import SearchOptions
from stream_app.search.reranking import Candidate
from stream_app.search.sessions import Taught
from stream_app.search.similar import Similar, similar
from stream_app.users.people import People
from workers.query.auth import FOR_ALL_READERS, SEARCH_FOR_ALL_READERS, WRITE_FOR_TOKENS, check_user, principal
from workers.query.budgets import STORED_BYTES_PER_POINT, charge, payer
from workers.query.openapi import FILE, described
from workers.query.ranking_params import (
    BoostText,
    CapText,
    Include,
    Liked,
    RankingParams,
    UrlFilter,
    Weight,
    Where,
)
from workers.query.requests import (
    LONGEST_PAGE,
    PAGE,
    AnyRequest,
    Count,
    Cursor,
    Name,
    PageSize,
    Wait,
    converted,
    form_body,
    is_multipart,
    json_body,
)
from workers.query.visibility import Visibility
from workers.query.worker import QueryWorker, Worker

AVOID = "Words, or phrases between commas, whose matches are pushed down"
FOLD = "Whether near copies are folded into the best of them"
Avoid = Annotated[Text, msgspec.Meta(description=AVOID)]
Fold = Annotated[bool, msgspec.Meta(description=FOLD)]


class NewCandidate(Input, frozen=True):
    """An image to re-rank. A higher `relevance` is better, on any scale. Without it, the order given stands for it."""

    image: Id
    relevance: float | None = None


class NewSession(RankingParams, frozen=True, kw_only=True):
    """A search.

    Give a `text`, an `image` or a `vector`, or a `text` with either of those. Or give `candidates` to re-rank,
    with or without their query.

    `n` is 24 by default, or all the candidates. With `facets` or `sort`, the results are only what fits.
    """

    image: Id | None = None
    text: Text | None = None
    vector: Vector | None = None
    candidates: Annotated[list[NewCandidate], msgspec.Meta(max_length=LONGEST_PAGE)] | None = None
    taste: Weight = 1.0
    n: Count | None = None
    facets: Annotated[list[FieldName], msgspec.Meta(max_length=20, description="Fields whose values to count")] = []
    sort: Annotated[FieldName, msgspec.Meta(description='A number or date, as "price" or "-price"')] | None = None
    avoid: Avoid | None = None
    fold: Fold = True


class SimilarRequest(RankingParams, frozen=True, kw_only=True):
    """A request for the images that are like one image."""

    image: Id
    taste: Weight = 1.0
    n: Count = PAGE
    cursor: str | None = None
    avoid: Avoid | None = None
    fold: Fold = True


class NewSelection(Input, frozen=True):
    """The images that were picked or rejected in a session, or whose marks are withdrawn.

    With a `time`, a retry changes nothing. The rest holds for this answer alone, and teaches nothing: it turns away
    from the `dismissed` images, `avoid`, `fold` and `include` replace the session's, and `where` narrows its filter.
    """

    session: str
    selected: Picks
    rejected: Picks = []
    withdrawn: Picks = []
    dismissed: Picks = []
    n: Count = PAGE
    time: Time | None = None
    avoid: Avoid | None = None
    fold: Fold | None = None
    where: Where | None = None
    include: Include | None = None


class Preliminary(Record, frozen=True):
    """A new session, and its first page. If `nothing_fits` a text, the results are merely the nearest.

    The `total` and the `facets` count the images that fit, with their near copies.
    """

    session: str
    results: list[Result]
    next: str | None
    total: int
    facets: dict[str, dict[str, int]]
    nothing_fits: bool
    taught: Taught


class NextPage(Record, frozen=True):
    """A further page of a session."""

    results: list[Result]
    next: str | None
    total: int


class Final(Record, frozen=True):
    """The results after a selection."""

    results: list[Result]


@post(
    "/sessions",
    opt=SEARCH_FOR_ALL_READERS,
    status_code=200,
    operation_class=described(
        NewSession,
        {
            "file": FILE,
            "options": {"type": "string"},
            "text": {"type": "string"},
            "user": {"type": "string"},
            "taste": {"type": "number"},
            "n": {"type": "integer"},
            "avoid": {"type": "string"},
            "fold": {"type": "boolean"},
            "where": {"type": "string"},
            "cap": {"type": "string"},
            "boost": {"type": "string"},
        },
    ),
)
async def open_session(request: AnyRequest, worker: Worker) -> Preliminary:
    """The preliminary query, by a library image, a text, a vector or a file. The file is not kept.

    A form gives the other fields one by one, or as JSON in `options`.
    """
    files: list[tuple[str, bytes]] = []
    if is_multipart(request):
        files, fields = await form_body(request)
        asked = converted(fields, NewSession, "form")
        check_user(request, asked.user)
    else:
        asked = await json_body(request, NewSession)
    return await sync_to_thread(
        _preliminary, worker, worker.visibility(request), asked, files, principal(request) or asked.user
    )


@get("/sessions", opt=FOR_ALL_READERS, sync_to_thread=True)
def continue_session(
    request: AnyRequest,
    worker: Worker,
    session: Name,
    cursor: Annotated[str, QueryParameter(min_length=1, description="The `next` of the page before")],
    n: Annotated[int | None, QueryParameter(ge=1, le=LONGEST_PAGE, description="The first page's by default")] = None,
) -> NextPage:
    """The session's next page. It teaches nothing."""
    visibility = worker.visibility(request)
    opened, page = worker.searcher.next_page(session, cursor, n, principal(request), visibility.asker)
    return visibility.including(NextPage(page.results, page.next, page.total), opened.options.include)


@post("/selections", opt=WRITE_FOR_TOKENS, status_code=200)
async def select(request: AnyRequest, data: JSONBody[NewSelection], worker: Worker, wait: Wait = False) -> Final:
    """The final query. The picks also teach the label codes. Post again to refine."""
    avoided = await sync_to_thread(_avoided, worker, data.avoid) if data.avoid else ()
    visibility = worker.visibility(request)
    event = await sync_to_thread(_selection, worker, visibility, data, principal(request))
    receipt = await worker.appender.at_once([event])
    final = await sync_to_thread(_refined, worker, visibility, event, data, avoided)
    if wait:
        await worker.until_learned(receipt)
    return final


@get("/similar", opt=FOR_ALL_READERS, sync_to_thread=True)
def list_similar(
    request: AnyRequest,
    worker: Worker,
    which: UrlFilter,
    image: Name,
    liked: Liked = None,
    taste: Annotated[float, QueryParameter(ge=0, le=1000)] = 1.0,
    cap: CapText = None,
    boost: BoostText = None,
    n: PageSize = PAGE,
    cursor: Cursor = None,
    avoid: Annotated[str | None, QueryParameter(description=AVOID)] = None,
    fold: Annotated[bool, QueryParameter(description=FOLD)] = True,
) -> Similar:
    """The images that are most like one image. It opens no session, and stores nothing."""
    how = {"avoid": avoid, "fold": fold, "cap": cap, "boost": boost}
    asked = converted(
        {"liked": liked, "taste": taste, **which, **how, "image": image, "n": n, "cursor": cursor}, SimilarRequest
    )
    return _similar(worker, worker.visibility(request), asked)


@post("/similar", opt=FOR_ALL_READERS, status_code=200, sync_to_thread=True)
def find_similar(request: AnyRequest, data: JSONBody[SimilarRequest], worker: Worker) -> Similar:
    """The images that are most like one image, as `GET /v1/similar` gives, for lists too long for a URL."""
    return _similar(worker, worker.visibility(request), data)


def _selection(worker: QueryWorker, visibility: Visibility, asked: NewSelection, owner: str | None) -> Selected:
    selected = list(map(str, asked.selected))
    rejected = list(map(str, asked.rejected))
    withdrawn = list(map(str, asked.withdrawn))
    times = accept_times(asked.time)
    visibility.check_where(asked.where)
    visibility.check_names(asked.include or (), "include")
    event = worker.searcher.selection(
        asked.session, selected, rejected, times, owner, withdrawn, asked.where, visibility.asker
    )
    visibility.check([event.query.image])
    return event


def _refined(
    worker: QueryWorker, visibility: Visibility, event: Selected, asked: NewSelection, avoided: tuple[Query, ...]
) -> Final:
    session = worker.searcher.record(event, may_dismiss=not asked.dismissed)
    fold = session.options.fold if asked.fold is None or session.hits is not None else asked.fold
    options = SearchOptions(avoid=avoided or session.options.avoid, fold=fold)
    wanted = session.narrowed(asked.where, visibility.asker)
    _charge_for(session)
    withheld = visibility.withheld(asked.dismissed)
    dismissed = [id_ for id_ in map(str, asked.dismissed) if id_ not in withheld]
    final = worker.searcher.refined(session.replace(options=options, wanted=wanted), asked.n, dismissed)
    return visibility.including(Final(final), session.options.include if asked.include is None else asked.include)


def _charge_for(session: Session) -> None:
    """Has a token pay for what it has just stored."""
    if payer.get():
        charge(len(msgspec.msgpack.encode(session)) / STORED_BYTES_PER_POINT)


def _avoided(worker: QueryWorker, words: str | None) -> tuple[Query, ...]:
    if words is None:
        return ()
    if not (worker.encoder and worker.encoder.reads_text):
        raise InvalidInputError("avoid: this library's encoder reads no text; leave it out, or reindex with siglip")
    phrases = dict.fromkeys(each.strip() for each in words.split(",") if each.strip())
    if not 1 <= len(phrases) <= ANSWERS.most_avoided:
        raise InvalidInputError(
            f"avoid: it has {len(phrases)} phrases; give 1 to {ANSWERS.most_avoided}, between commas"
        )
    return tuple(Query(text=each, vector=worker.encode_text(each)) for each in phrases)


def _similar(worker: QueryWorker, visibility: Visibility, asked: SimilarRequest) -> Similar:
    visibility.check([asked.image])
    viewer = visibility.viewer(asked, asked.taste)
    if asked.user is not None:
        viewer = viewer.replace(aliases=tuple(People(worker.library).hashes_of(str(asked.user))[1:]))
    options = SearchOptions(avoid=_avoided(worker, asked.avoid), fold=asked.fold)
    page = similar(worker.scorer, str(asked.image), asked.n, viewer, visibility.filter(asked), asked.cursor, options)
    return visibility.including(page, asked.include)


def _preliminary(
    worker: QueryWorker, visibility: Visibility, asked: NewSession, files: list[tuple[str, bytes]], owner: Id | None
) -> Preliminary:
    pictures = len(files) + (asked.image is not None) + (asked.vector is not None)
    is_reranking = asked.candidates is not None
    if pictures + (is_reranking and asked.text is not None) > 1 or not (pictures or asked.text or is_reranking):
        raise InvalidInputError("body: a session has one query; give text, or one of image, vector and a file, or both")
    visibility.check([asked.image])
    visibility.check_names(asked.facets, "facets")
    visibility.check_names([asked.sort.removeprefix("-")] if asked.sort else [], "sort")
    picture = _picture(worker, asked, files)
    viewer = visibility.viewer(asked, asked.taste)
    owner = None if owner is None else str(owner)
    options = SearchOptions(avoid=_avoided(worker, asked.avoid), fold=asked.fold, sort=asked.sort)
    options = options.replace(facets=tuple(asked.facets), include=tuple(asked.include))
    wanted = visibility.filter(asked)
    if asked.candidates is None:
        words = None if asked.text is None else worker.words(asked.text)
        query, words = (picture, words) if picture else (words or Query(), None)
        opened = worker.searcher.preliminary(query, asked.n or PAGE, viewer, wanted, owner, options, words)
    else:
        candidates = [Candidate(accept_id(each.image, "candidates"), each.relevance) for each in asked.candidates]
        query = picture or Query(text=asked.text)
        opened = worker.searcher.rerank(query, candidates, asked.n or len(candidates), viewer, wanted, owner, options)
    _charge_for(opened.replace(results=[], facets={}))
    counts = opened.next, opened.total, opened.facets
    answer = Preliminary(opened.id, opened.results, *counts, opened.nothing_fits, opened.taught)
    return visibility.including(answer, asked.include)


def _picture(worker: QueryWorker, asked: NewSession, files: list[tuple[str, bytes]]) -> Query | None:
    if files:
        return Query(vector=worker.encode_example(*files[0]))
    if asked.vector is not None:
        return Query(vector=accept_vector(asked.vector, worker.width(), "vector"))
    return None if asked.image is None else Query(image=str(asked.image))


ROUTES = [open_session, continue_session, select, list_similar, find_similar]
