"""The query worker: the object through which every route reaches the library."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from litestar.concurrency import sync_to_thread
from litestar.di import NamedDependency
from litestar.params import SkipValidation
from PIL.Image import Image

from stream_app.catalog.replica import Replica
from stream_app.catalog.uploads import Digests, UploadFolder
from stream_app.core import disk
from stream_app.core.errors import InvalidInputError, UnavailableError, UnreadableImageError
from stream_app.core.events import Event, Feedback, ImageAdded, Query, TokensInUse, UserErased, UserMerged, pack_vector
from stream_app.core.versions import just_now
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import UPLOAD_MEMORY, decode
from stream_app.learners.status import until_learned, until_passed_on
from stream_app.library.publishing import BACKLOG, Receipt
from stream_app.photos.shots import shot_of, side_for
from stream_app.search.sessions import MOST_SESSIONS, Searcher
from stream_app.taste.scores import Scorer
from stream_app.users.tables import USERS
from workers.indexer.indexer import Indexer
from workers.query.appending import Appender
from workers.query.auth import check_user, grant
from workers.query.metrics import Metrics
from workers.query.requests import AnyRequest
from workers.query.visibility import Visibility
from workers.runtime.priority import urgent
from workers.runtime.supervisor import Supervisor

LONGEST_WAIT = 120
LONGEST_SLEEP = 0.5  # A backend that fails commits nothing, and a waiter must still learn of that.


class QueryWorker:
    """What the routes share: the replica, the scorer and searcher, the encoder, and the way to publish events."""

    def __init__(
        self,
        replica: Replica,
        encoder: Encoder | None,
        data: Path,
        supervisor: Supervisor,
        indexer: Indexer | None = None,
        backlog: int = BACKLOG,
        sessions: int = MOST_SESSIONS,
    ) -> None:
        self.replica = replica
        self.library = replica.library
        self.supervisor = supervisor
        self.indexer = indexer
        self.uploads = UploadFolder(self.library, data)
        self.digests = Digests(replica)
        self.scorer = Scorer(replica)
        self.searcher = Searcher(self.scorer, most=sessions)
        self.metrics = Metrics(replica, supervisor)
        self.encoder = encoder
        self.backlog = backlog
        self.appender = Appender(self.library, backlog)

    async def publish(self, events: Sequence[Event], wait: bool) -> None:
        """Publishes events, and returns once they are durable or, with `wait`, learned."""
        receipt = await (self.appender.at_once if wait else self.appender.together)(events)
        self.metrics.accepted(events)
        if wait:
            await self.wait(self._until_passed_on(receipt, events), receipt)

    async def publish_feedback(self, request: AnyRequest, events: Sequence[Feedback], wait: bool) -> None:
        """Publishes ratings, interactions and their deletions, if the request's token may send them."""
        if grant(request):
            for event in events:
                check_user(request, event.user)
            events = await sync_to_thread(self.visibility(request).accepted, events)
        await self.publish(events, wait)

    async def note_tokens(self) -> None:
        """Has the learners know that tokens are in use, before one reads anything."""
        if not self.replica.summary.has_tokens:
            await self.until_learned(await self.appender.at_once([TokensInUse()]))

    async def until_learned(self, receipt: Receipt) -> None:
        """Waits until the events of a receipt are learned."""
        await self.wait(until_learned(self.replica, receipt), receipt)

    async def wait(self, unlearned: Iterator[bool], receipt: Receipt | None = None) -> None:
        """Waits until `unlearned` ends, and holds no thread in between. Each commit wakes it."""
        start = time.monotonic()
        with self.replica.waiters.waiting_for(receipt or {}), urgent():
            signal = self.replica.learned.next
            while await sync_to_thread(next, unlearned, False):
                if time.monotonic() - start > LONGEST_WAIT:
                    cause = disk.write_fault(self.uploads.folder.parent) or "watch `lag` in /v1/status"
                    raise UnavailableError(f"the events are logged but not yet learned; {cause}")
                await asyncio.wait([asyncio.wrap_future(signal)], timeout=LONGEST_SLEEP)
                signal = self.replica.learned.next

    def visibility(self, request: AnyRequest) -> Visibility:
        """The checks of which images and fields this request's caller may name."""
        return Visibility(self.replica, grant(request))

    def width(self) -> int | None:
        """The width of the library's vectors, unless the first has yet to fix it."""
        if self.encoder:
            return self.encoder.width
        return self.replica.width

    def encode_file(self, name: str, content: bytes) -> ImageAdded:
        """The event that adds an uploaded file, with its vector."""
        encoder = self._encoder_for(f"file {name!r}")
        image = _picture(encoder, name, content)
        vector = encoder.encode_image(image)
        shot = shot_of(image, content, name, encoder, vector)
        return ImageAdded(
            id=name, vector=pack_vector(vector), aspect=image.width / image.height, shot=shot, **just_now()
        )

    def encode_example(self, name: str, content: bytes) -> bytes:
        """The packed vector of a file to search by."""
        encoder = self._encoder_for(f"file {name!r}")
        return pack_vector(encoder.encode_image(_picture(encoder, name, content)))

    def encode_text(self, text: str) -> bytes:
        """The packed vector of a search text."""
        return pack_vector(self._encoder_for("text").encode_text(text))

    def words(self, text: str) -> Query:
        """A search by words. Without an encoder that reads text, they are sought only in the catalogue."""
        return Query(text=text, vector=self.encode_text(text) if self.encoder and self.encoder.reads_text else None)

    def _until_passed_on(self, receipt: Receipt, events: Sequence[Event]) -> Iterator[bool]:
        """Merges, erasures and what a merged user does are passed on, behind them in the log."""
        yield from until_learned(self.replica, receipt)
        hashes = {self.library.user_hash(event.user) for event in events if isinstance(event, Feedback)}
        usual = [user for user in USERS.read(self.library.store, hashes).values() if user.is_usual]
        if len(usual) < len(hashes) or any(isinstance(event, UserErased | UserMerged) for event in events):
            yield from until_passed_on(self.replica)

    def _encoder_for(self, place: str) -> Encoder:
        if self.encoder is None:
            raise InvalidInputError(f"{place}: this library has no encoder (--encoder none); send a vector")
        return self.encoder


def _picture(encoder: Encoder, name: str, content: bytes) -> Image:
    try:
        return decode(content, side=side_for(encoder), name=name, memory=UPLOAD_MEMORY)
    except UnreadableImageError as error:
        raise InvalidInputError(f"file {name!r}: {error}") from error


Worker = NamedDependency[SkipValidation[QueryWorker]]
"""How a route asks for the worker."""
