"""The routes for events in the public format, and for dead letters."""

from itertools import islice

from litestar import delete, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import JSONBody

from stream_app.core import clock
from stream_app.core.errors import InvalidInputError, NotFoundError
from stream_app.core.events import DeadLetter, DeadLetterDropped, Event, Feedback, ImageAdded, unpack_vector
from stream_app.core.records import Record
from stream_app.learners import dead_letters
from stream_app.learners.status import until_at_rest
from stream_app.library import external_events
from stream_app.library.tables import DEAD_LETTERS
from stream_app.library.validation import Input
from workers.query.auth import WRITE_FOR_TOKENS, check_operator
from workers.query.openapi import described
from workers.query.requests import LONGEST_BATCH, Accepted, AnyRequest, Batch, Cursor, Name, PageSize, Wait, json_bytes
from workers.query.worker import QueryWorker, Worker


class Replay(Input, frozen=True):
    """The dead letters to check again. Without `ids`, all of them."""

    ids: Batch[str] | None = None


class Replayed(Record, frozen=True):
    """The outcome of a replay. `refused` has the cause for each dead letter that is still bad. Those are kept."""

    accepted: int
    refused: dict[str, str]


@post("/events", opt=WRITE_FOR_TOKENS, status_code=200, operation_class=described(Batch[external_events.PublicEvent]))
async def add_events(request: AnyRequest, worker: Worker, wait: Wait = False) -> Accepted:
    """Takes what the public topic takes: one event, or a list of them. A token may send its own feedback."""
    events = await sync_to_thread(_accept_all, worker, await json_bytes(request))
    feedback = [event for event in events if isinstance(event, Feedback)]
    if len(feedback) < len(events):
        check_operator(request, "an event that is not about a rating or an interaction")
        await worker.publish(events, wait)
    else:
        await worker.publish_feedback(request, feedback, wait)
    return Accepted(len(events))


@get("/dead-letters", sync_to_thread=True)
def list_letters(worker: Worker, cursor: Cursor = None, n: PageSize = 100) -> dead_letters.DeadLetterPage:
    """The events that could not be accepted, each with its cause."""
    return dead_letters.letters(worker.replica, cursor, n)


@post("/dead-letters/replays", status_code=200)
async def replay_letters(data: JSONBody[Replay], worker: Worker, wait: Wait = False) -> Replayed:
    """Checks dead letters again, and publishes those that now pass, with their first times.

    One that a learner has failed on is always waited for, and counts as refused if the learner fails on it again.
    """
    passed, refused = await sync_to_thread(_recheck, worker, data.ids)
    doubtful = {letter.id: external_events.written(event) for letter, event in passed if letter.acknowledged}
    await worker.publish([event for _, event in passed], wait)
    await worker.publish([DeadLetterDropped(id=letter.id) for letter, _ in passed], wait)
    if doubtful:
        await worker.wait(until_at_rest(worker.replica))
        letters = await sync_to_thread(DEAD_LETTERS.scan, worker.library.store)
        causes = {letter.content: letter.cause for letter in letters.values()}
        refused |= {id_: causes[content] for id_, content in doubtful.items() if content in causes}
    return Replayed(sum(letter.id not in refused for letter, _ in passed), refused)


@delete("/dead-letters")
async def drop_letter(worker: Worker, id: Name, wait: Wait = False) -> None:
    """Discards a dead letter."""
    await worker.publish([DeadLetterDropped(id=id)], wait)


def _accept_all(worker: QueryWorker, body: bytes) -> list[Event]:
    events = []
    width = worker.width()
    contents = list(islice(external_events.split(body), LONGEST_BATCH + 1))
    if len(contents) > LONGEST_BATCH:
        raise InvalidInputError(f"body: it holds over {LONGEST_BATCH:,} events; send smaller batches")
    for position, content in enumerate(contents):
        try:
            event = external_events.accept(content, worker.library.settings.scale, width, clock.stamp())
        except InvalidInputError as error:
            place = f"events[{position}]: " if len(contents) > 1 else ""
            raise InvalidInputError(f"{place}{error}") from error
        events.append(event)
        if isinstance(event, ImageAdded):
            width = len(unpack_vector(event.vector))
    return events


def _recheck(worker: QueryWorker, ids: list[str] | None) -> tuple[list[tuple[DeadLetter, Event]], dict[str, str]]:
    store = worker.library.store
    scale = worker.library.settings.scale
    width = worker.width()
    letters = DEAD_LETTERS.scan(store) if ids is None else DEAD_LETTERS.read(store, ids)
    missing = set(ids or ()) - letters.keys()
    if missing:
        raise NotFoundError(f"ids: there is no dead letter {missing.pop()!r}; GET /v1/dead-letters lists them")
    passed = []
    refused = {}
    for letter in sorted(letters.values(), key=lambda each: each.time):
        try:
            event = external_events.accept(letter.content, scale, width, clock.stamp(), letter.time)
            passed.append((letter, event))
        except InvalidInputError as error:
            refused[letter.id] = str(error)
    return passed, refused


ROUTES = [add_events, list_letters, replay_letters, drop_letter]
