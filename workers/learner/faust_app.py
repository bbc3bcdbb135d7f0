"""Learners in a Kafka consumer group. Faust shares the partitions out and delivers their messages."""

import asyncio
import logging
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import faust
from aiokafka.errors import GroupAuthorizationFailedError
from faust.transport.drivers import aiokafka as driver

from stream_app.catalog.replica import Replica
from stream_app.core.errors import SetupError, UnavailableError
from stream_app.learners.kafka_gaps import check_for_gaps
from stream_app.storage.kafka.log import AWAITED, METADATA_AGE, Brokers, KafkaLog
from stream_app.storage.log import Entry
from stream_app.storage.partitions import LIBRARY
from workers.learner.inbox import Inbox
from workers.learner.loops import partition_loops
from workers.runtime.supervisor import Loop, StopToken, Supervisor

FETCH_WAIT_MS = 20
SESSION_TIMEOUT = 6  # the least that a broker allows by default

logger = logging.getLogger(__name__)
# A subclass of a Faust service would otherwise print Faust's own chatter under this module's name.
faust_logger = logging.getLogger("faust.eyeful")


class _Fetcher(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    logger = faust_logger

    def _create_worker_consumer(self, transport: Any) -> Any:
        """A consumer with a short fetch wait, for which Faust has no setting.

        A broker may otherwise hold a fetch for all of its 1.5 s, even though events come.
        """
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS
        return consumer


class _Consumer(driver.Consumer):  # type: ignore[misc]
    logger = faust_logger
    buffer: asyncio.Queue[Any] | None = None  # the messages that the agent has yet to take

    def _new_consumer_thread(self) -> _Fetcher:
        return _Fetcher(self, loop=self.loop, beacon=self.beacon)

    async def wait_first(self, *calls: Any, **options: Any) -> Any:
        """Faust races each delivery against a rebalance, lest it block. One that cannot block is simply made.

        The race takes four tasks and several rounds of the loop, each of which must win the interpreter from the
        learners. Beside them, Faust would deliver only some hundred messages a second.
        """
        has_room = self.buffer is not None and not self.buffer.full() and self.app.flow_control.is_active()
        match calls:
            case delivery, rebalance if has_room:
                rebalance.close()
                return await delivery
        return await super().wait_first(*calls, **options)

    @property
    def group_error(self) -> BaseException | None:
        """The error that keeps this member out of its group.

        The client waits for ever for someone to take it, and Faust fetches by a path that never does.
        """
        client = self._thread._consumer
        coordinator = client and client._coordinator
        return coordinator._pending_exception if coordinator else None


class GroupMember:
    """This process's member of the consumer group. It runs the loops of the partitions that it is assigned."""

    def __init__(self, log: KafkaLog, group: str, replica: Replica, supervisor: Supervisor) -> None:
        self._log = log
        self._group = group
        self._replica = replica
        self._supervisor = supervisor
        self._inboxes: dict[int, Inbox] = defaultdict(partial(Inbox, replica.library, log))
        self._loops: dict[int, dict[str, Loop]] = {}

    def run(self, stop: StopToken) -> None:
        """Stays in the group until it is stopped."""
        check_for_gaps(self._replica.library, self._log, LIBRARY)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                asyncio.run(self._run_app(self._app(scratch), stop))
        finally:
            self._set_partitions(set())

    def _app(self, scratch: str) -> Any:
        brokers = self._log.brokers
        app = faust.App(
            self._group,
            broker=[f"kafka://{address}" for address in brokers.addresses],
            broker_credentials=_credentials(brokers),
            broker_session_timeout=SESSION_TIMEOUT,
            broker_heartbeat_interval=SESSION_TIMEOUT / 6,
            consumer_metadata_max_age_ms=METADATA_AGE * 1000,
            datadir=scratch,
            stream_buffer_maxsize=64,
            stream_recovery_delay=0,
            stream_wait_empty=False,  # The fence makes a handover safe at any moment.
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,  # It would listen on every interface.
        )
        app.transport.Consumer = _Consumer
        app.agent(app.topic(*self._log.topics.all, value_serializer="raw", allow_empty=True), name="learn")(self._agent)
        app.on_partitions_assigned.connect(self._assigned, weak=False)
        return app

    async def _run_app(self, app: Any, stop: StopToken) -> None:
        starting = asyncio.ensure_future(app.start())
        try:
            while stop.running():
                await asyncio.sleep(0.2)
                self._check_group(app.consumer.group_error)
                if app.crashed or (starting.done() and starting.exception()):
                    raise UnavailableError(f"Faust has stopped: {app.crash_reason or starting.exception()!r}")
        finally:
            starting.cancel()
            await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=SESSION_TIMEOUT)

    def _check_group(self, error: BaseException | None) -> None:
        if isinstance(error, GroupAuthorizationFailedError):
            raise SetupError(f"this Kafka account may not join the consumer group {self._group}; allow it Read on that")
        if error:
            raise UnavailableError(f"Kafka keeps this learner out of the consumer group {self._group}: {error}")

    async def _agent(self, stream: Any) -> None:
        """The Faust agent, which passes each message to its partition's inbox.

        A message is acknowledged only after the commit that covers it. Nothing here can raise.
        """
        channel = stream.channel
        stream.app.consumer.buffer = channel.queue
        async for event in stream.noack().events():
            await self._deliver(event)
            while not channel.empty():  # The stream would take a round of the loop for each.
                await self._deliver(await channel.get())

    async def _deliver(self, event: Any) -> None:
        message = event.message
        partition = self._partition(message.topic, message.partition)
        if partition is not None:
            while self._inboxes[partition].full:
                await asyncio.sleep(0.01)
            entry = Entry(message.offset + 1, message.value or b"")
            self._inboxes[partition].deliver(entry, partial(_call_on_loop, asyncio.get_running_loop(), event.ack))
            if AWAITED in message.headers:
                self._replica.waiters.note_elsewhere(partition, entry.offset)

    async def _assigned(self, _: Any, places: set[Any], **__: Any) -> None:
        partitions = {self._partition(*place) for place in places}
        await asyncio.to_thread(self._set_partitions, {partition for partition in partitions if partition is not None})
        logger.info(
            "This learner now has %s", ", ".join(f"{topic}:{n}" for topic, n in sorted(places)) or "no partition"
        )

    def _partition(self, topic: str, number: int) -> int | None:
        """The library's partition at this place, unless it was added to a topic that has no use for more."""
        partition = self._log.topics.partition(topic, number)
        return None if partition is None or partition >= self._replica.library.settings.partitions else partition

    def _set_partitions(self, partitions: set[int]) -> None:
        gone = self._loops.keys() - partitions
        self._supervisor.stop([name for partition in gone for name in self._loops.pop(partition)])
        for partition in gone:
            del self._inboxes[partition]
        for partition in partitions - self._loops.keys():
            self._loops[partition] = partition_loops(self._replica, partition, self._inboxes[partition].read)
            self._supervisor.start(self._loops[partition])


def _call_on_loop(loop: asyncio.AbstractEventLoop, call: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # Faust has stopped, and the next owner drops what is delivered again.
        loop.call_soon_threadsafe(call)


def _credentials(brokers: Brokers) -> Any:
    if brokers.tokens:
        return faust.auth.OAuthCredentials(oauth_cb=brokers.tokens, ssl_context=brokers.tls)
    if brokers.user:
        return faust.SASLCredentials(
            username=brokers.user, password=brokers.password, mechanism=brokers.mechanism, ssl_context=brokers.tls
        )
    return faust.SSLCredentials(brokers.tls) if brokers.tls else None
