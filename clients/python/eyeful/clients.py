"""The calls as methods, sent with and without `await`."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import httpx

from eyeful import calls, lists
from eyeful.conversation import Conversation, decoded
from eyeful.opening import Folder, OpenLibrary, open_library

OPENED_TIMEOUT = 300  # seconds; a notebook may keep the cores busy while its library learns

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(call: Callable[P, calls.Call[T]]) -> Callable[Concatenate["Client", P], T]:
    @wraps(call, assigned=("__name__", "__doc__"))
    def method(client: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        steps = client._conversation.steps(call(*arguments, **named))
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
                if isinstance(step, httpx.Request):
                    outcome = client._http.send(step)
                else:
                    time.sleep(step)
            except httpx.TransportError as error:
                outcome = error
            except StopIteration as end:
                return cast("T", end.value)

    return method


def _awaited(call: Callable[P, calls.Call[T]]) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(call, assigned=("__name__", "__doc__"))
    async def method(client: "AsyncClient", /, *arguments: P.args, **named: P.kwargs) -> T:
        steps = client._conversation.steps(call(*arguments, **named))
        outcome: Any = None
        while True:
            try:
                step = steps.send(outcome)
                outcome = await (client._http.send(step) if isinstance(step, httpx.Request) else asyncio.sleep(step))
            except httpx.TransportError as error:
                outcome = error
            except StopIteration as end:
                return cast("T", end.value)

    return method


class Client:
    """`url` and `key` default to `EYEFUL_URL` and `EYEFUL_API_KEY`. Threads may share one.

    A request that gets no answer within `timeout` seconds, or a 429 or a 5xx, is sent again `retries` times.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 30, retries: int = 3
    ) -> None:
        self._conversation = Conversation(url, key, timeout, retries)
        self._http = httpx.Client(trust_env=False)
        self._library: OpenLibrary | None = None

    @classmethod
    def open(
        cls, folder: Folder, *, encoder: str | None = None, scale: str | None = None, key: str | None = None
    ) -> Self:
        """A client of the library in a folder, which is made if it is new. It needs the server to be installed.

        A service that has the folder open is shared, and `key` is for that one. Otherwise one is started, which ends
        with its last client or with this process.
        """
        library = open_library(folder, encoder, scale, key)
        client = cls(library.url, library.key, timeout=OPENED_TIMEOUT)
        client._library = library
        return client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()
        self._library = None

    def download(self, path: str, **query: Any) -> Iterator[bytes]:
        """A long answer, piece by piece."""
        try:
            answer = self._http.send(self._conversation.build(calls.Request("GET", path, query)), stream=True)
            with closing(answer):
                if not answer.is_success:
                    answer.read()
                    decoded(answer)
                yield from answer.iter_bytes()
        except httpx.TransportError as error:
            raise self._conversation.unreachable(error) from error

    status = _blocking(calls.status)
    start_holdout = _blocking(calls.start_holdout)
    stop_holdout = _blocking(calls.stop_holdout)
    token = _blocking(calls.token)
    publish = _blocking(calls.publish)
    rate = _blocking(calls.rate)
    add_ratings = _blocking(calls.add_ratings)
    delete_rating = _blocking(calls.delete_rating)
    delete_interaction = _blocking(calls.delete_interaction)
    ratings = _blocking(calls.ratings)
    interact = _blocking(calls.interact)
    add_interactions = _blocking(calls.add_interactions)
    interactions = _blocking(calls.interactions)
    raters = _blocking(calls.raters)
    active_users = _blocking(calls.active_users)
    export_user = _blocking(calls.export_user)
    erase_user = _blocking(calls.erase_user)
    add_vectors = _blocking(calls.add_vectors)
    upload = _blocking(calls.upload)
    delete_image = _blocking(calls.delete_image)
    images = _blocking(calls.images)
    look_up = _blocking(calls.look_up)
    tag = _blocking(calls.tag)
    add_tags = _blocking(calls.add_tags)
    remove_tags = _blocking(calls.remove_tags)
    set_fields = _blocking(calls.set_fields)
    hide = _blocking(calls.hide)
    merge_users = _blocking(calls.merge_users)
    scores = _blocking(calls.scores)
    recommendations = _blocking(calls.recommendations)
    feeds = _blocking(lists.feeds)
    popular = _blocking(lists.popular)
    topics = _blocking(lists.topics)
    topic_users = _blocking(lists.topic_users)
    related = _blocking(lists.related)
    trending = _blocking(lists.trending)
    best = _blocking(calls.best)
    worst = _blocking(calls.worst)
    duplicates = _blocking(calls.duplicates)
    questions = _blocking(calls.questions)
    taste = _blocking(calls.taste)
    search = _blocking(calls.search)
    rerank = _blocking(calls.rerank)
    similar = _blocking(calls.similar)
    next_page = _blocking(calls.next_page)
    select = _blocking(calls.select)
    codes = _blocking(calls.codes)
    code_images = _blocking(calls.code_images)
    name_code = _blocking(calls.name_code)
    remove_from_code = _blocking(calls.remove_from_code)
    request = _blocking(calls.request)


class AsyncClient:
    """As `Client`, for asyncio."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 30, retries: int = 3
    ) -> None:
        self._conversation = Conversation(url, key, timeout, retries)
        self._http = httpx.AsyncClient(trust_env=False)
        self._library: OpenLibrary | None = None

    @classmethod
    async def open(
        cls, folder: Folder, *, encoder: str | None = None, scale: str | None = None, key: str | None = None
    ) -> Self:
        """As `Client.open`."""
        library = await asyncio.to_thread(open_library, folder, encoder, scale, key)
        client = cls(library.url, library.key, timeout=OPENED_TIMEOUT)
        client._library = library
        return client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()
        self._library = None

    status = _awaited(calls.status)
    start_holdout = _awaited(calls.start_holdout)
    stop_holdout = _awaited(calls.stop_holdout)
    token = _awaited(calls.token)
    publish = _awaited(calls.publish)
    rate = _awaited(calls.rate)
    add_ratings = _awaited(calls.add_ratings)
    delete_rating = _awaited(calls.delete_rating)
    delete_interaction = _awaited(calls.delete_interaction)
    ratings = _awaited(calls.ratings)
    interact = _awaited(calls.interact)
    add_interactions = _awaited(calls.add_interactions)
    interactions = _awaited(calls.interactions)
    raters = _awaited(calls.raters)
    active_users = _awaited(calls.active_users)
    export_user = _awaited(calls.export_user)
    erase_user = _awaited(calls.erase_user)
    add_vectors = _awaited(calls.add_vectors)
    upload = _awaited(calls.upload)
    delete_image = _awaited(calls.delete_image)
    images = _awaited(calls.images)
    look_up = _awaited(calls.look_up)
    tag = _awaited(calls.tag)
    add_tags = _awaited(calls.add_tags)
    remove_tags = _awaited(calls.remove_tags)
    set_fields = _awaited(calls.set_fields)
    hide = _awaited(calls.hide)
    merge_users = _awaited(calls.merge_users)
    scores = _awaited(calls.scores)
    recommendations = _awaited(calls.recommendations)
    feeds = _awaited(lists.feeds)
    popular = _awaited(lists.popular)
    topics = _awaited(lists.topics)
    topic_users = _awaited(lists.topic_users)
    related = _awaited(lists.related)
    trending = _awaited(lists.trending)
    best = _awaited(calls.best)
    worst = _awaited(calls.worst)
    duplicates = _awaited(calls.duplicates)
    questions = _awaited(calls.questions)
    taste = _awaited(calls.taste)
    search = _awaited(calls.search)
    rerank = _awaited(calls.rerank)
    similar = _awaited(calls.similar)
    next_page = _awaited(calls.next_page)
    select = _awaited(calls.select)
    codes = _awaited(calls.codes)
    code_images = _awaited(calls.code_images)
    name_code = _awaited(calls.name_code)
    remove_from_code = _awaited(calls.remove_from_code)
    request = _awaited(calls.request)
