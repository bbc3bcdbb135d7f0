"""The log in Kafka. Its offsets count messages."""

import asyncio
import concurrent.futures
import logging
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from aiokafka.conn import get_ip_port_afi
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.kafka.connection_faults import connection_fault, report_connection_faults
from stream_app.storage.kafka.oauth import TokenProvider
from stream_app.storage.kafka.offsets import AWAY_AFTER, EARLIEST, LATEST, RETRY, OffsetWatch
from stream_app.storage.kafka.topics import RATING_PARTITIONS, UNTIL_LEARNED, TopicNames, prepare_topics, settings_of
from stream_app.storage.log import OLDER_THAN_STORE, Entry, Message, MessageChecksum, RemoteLog
from stream_app.storage.partitions import LIBRARY

PATIENCE = 10
METADATA_AGE = 5
KEPT_FOR = 7 * 24 * 3600  # seconds for which a store that is restored from a backup can learn a message again
AWAITED = ("awaited", b"")  # the header of a message that someone waits for

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Brokers:
    """The address of a cluster and its login. With a `user` or `tokens`, the client speaks SASL."""

    addresses: list[str]
    tls: ssl.SSLContext | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    mechanism: str = "PLAIN"
    tokens: TokenProvider | None = None

    def __post_init__(self) -> None:
        for address in self.addresses or [""]:
            if not _is_address(address):
                raise SetupError(f"--kafka: {address!r} is not a broker's address; give HOST:PORT, between commas")

    def client_settings(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": self.addresses,
            "security_protocol": ("SASL_" if self.user or self.tokens else "") + ("SSL" if self.tls else "PLAINTEXT"),
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.user,
            "sasl_plain_password": self.password,
            "sasl_oauth_token_provider": self.tokens,
            "metadata_max_age_ms": METADATA_AGE * 1000,
        }


class KafkaLog(RemoteLog):
    """A `Log` in Kafka, whose asynchronous clients run in a thread of their own.

    `partitions` is the number of partitions of the ratings topic. A missing one is made with `new_partitions`.
    """

    def __init__(self, brokers: Brokers, namespace: str, new_partitions: int = RATING_PARTITIONS) -> None:
        self.brokers = brokers
        self.topics = TopicNames(namespace)
        self._readers: dict[int, Any] = {}
        self._turns: dict[int | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        # Each of these two holds until the partition's next interruption, and so has their count.
        self._verified: dict[int, tuple[MessageChecksum, int]] = {}
        self._reaches_store: dict[int, int] = {}
        self._client: Any = None
        self._watching: list[asyncio.Task[None]] = []
        self._producer: Any = None
        self._spoilt: Any = None
        self._stopping: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="Kafka", daemon=True)
        self._thread.start()
        try:
            self._run(self._start(new_partitions), timeout=3 * PATIENCE)
        except UnavailableError as error:
            fault = self._run(connection_fault(brokers.client_settings()), timeout=3 * PATIENCE)
            self.close()
            raise SetupError(fault or f"{str(error).partition(';')[0]}; check --kafka") from error
        except SetupError:
            self.close()
            raise

    def append(self, messages: Sequence[Message]) -> dict[int, int]:
        return self.append_beyond(messages, {})

    def append_beyond(self, messages: Sequence[Message], learned: Mapping[int, int]) -> dict[int, int]:
        async def send() -> dict[int, int]:
            async with self._turns[None]:
                if self._spoilt is self._producer:
                    await self._replace_producer()
            producer = self._producer
            try:
                return await send_by(producer)
            except BaseException:
                # A batch that expires uses up a sequence number, and the broker then refuses all that follow.
                self._spoilt = producer if producer is self._producer else self._spoilt
                raise

        async def send_by(producer: Any) -> dict[int, int]:
            places = [self.topics.place(message.partition) for message in messages]
            sent = [
                await producer.send(
                    topic, message.payload, partition=number, headers=[AWAITED] if message.is_awaited else []
                )
                for (topic, number), message in zip(places, messages, strict=True)
            ]
            stored = await asyncio.gather(*sent)
            # The broker gives no offset for a message that it has already had.
            if any(each.offset < 0 for each in stored):
                raise UnavailableError("Kafka has stored the events after a retry; send them again")
            offsets = [(message.partition, each.offset + 1) for message, each in zip(messages, stored, strict=True)]
            for partition, offset in offsets:
                if offset <= learned.get(partition, 0):
                    self._watch.interruptions[partition] += 1
                    raise UnavailableError(OLDER_THAN_STORE)
            self._watch.note_append(dict(offsets))
            return dict(offsets)

        self._watch.check({message.partition for message in messages})
        return self._run(send())

    def read(self, partition: int, after: int, limit: int, timeout: float) -> list[Entry]:
        """An empty payload stands for offsets that hold nothing, such as those of a producer's transactions."""

        async def fetch() -> list[Entry]:
            async with self._turns[partition]:
                return await fetch_in_turn()

        async def fetch_in_turn() -> list[Entry]:
            reader = await self._reader(partition)
            place = self.topics.place(partition)
            reader.seek(place, after)
            try:
                found = await reader.getmany(timeout_ms=timeout * 1000, max_records=limit)
            except OffsetOutOfRangeError:
                return []
            entries = [
                Entry(each.offset + 1, each.value or b"", each.timestamp * 1000) for each in found.get(place, [])
            ]
            position = await reader.position(place)
            return entries or ([Entry(position, b"")] if position > after else [])

        return self._run(fetch(), PATIENCE + timeout)

    def ends(self) -> dict[int, int]:
        ends = self._run(self._watch.all_ends(self.partitions))
        return {partition: end for partition, end in ends.items() if end}

    def recent_ends(self, learned: Mapping[int, int], needed: Collection[int]) -> dict[int, int]:
        watch = self._watch
        watch.check(needed)
        own = LIBRARY, *range(self.partitions)
        interruptions = {partition: watch.interruptions[partition] for partition in own}
        doubtful = [
            partition
            for partition in own
            if self._reaches_store.get(partition) != interruptions[partition] and watch.answers(partition)
        ]
        exact = self._run(watch.ask(doubtful, LATEST)) if doubtful else {}
        for partition, end in exact.items():
            if end >= learned.get(partition, 0):
                self._reaches_store[partition] = interruptions[partition]
        # Other workers' writes may have been learned since the brokers were last asked.
        known = (*own, *watch.public_partitions())
        return {partition: max(watch.ends.get(partition, 0), learned.get(partition, 0)) for partition in known} | exact

    def start(self, partition: int) -> int:
        """The last offset that has expired."""
        return self._run(self._watch.offsets([partition], EARLIEST))[partition]

    def end(self, partition: int) -> int:
        """The last offset of one partition, whatever the state of the others."""
        return self._run(self._watch.offsets([partition], LATEST))[partition]

    def holds(self, partition: int, mark: MessageChecksum) -> bool:
        """Whether the log agrees with the checksum: the message is at its offset, or that offset has expired."""
        claim = mark, self._watch.interruptions[partition]
        if self._verified.get(partition) == claim:
            return True
        entries = self.read(partition, mark.offset - 1, limit=1, timeout=AWAY_AFTER)
        if not entries and self.start(partition) < mark.offset:
            raise UnavailableError(f"Kafka: {self.topics.describe(partition)} cannot be read; try again shortly")
        if entries and MessageChecksum.of(entries[0]) != mark:
            return False
        self._verified[partition] = claim
        return True

    def count(self, topic: str, fresh: bool = False) -> int:
        """The topic's number of partitions, as of a few seconds ago unless it is to be `fresh`."""

        async def refresh() -> None:
            await self._client.force_metadata_update()

        if fresh:
            self._run(refresh())
        if count := self._watch.count(topic):
            return count
        raise UnavailableError(f"Kafka: the topic {topic} does not exist; restart a worker, which makes it")

    def trim(self, partition: int, through: int) -> None:
        """Does nothing, since learned messages stay until `delete_learned` or the topic's retention takes them."""

    def delete_learned(self, partition: int, through: int, kept_for: float = KEPT_FOR) -> None:
        """Deletes the old messages up to an offset, unless an operator has chosen the topic's retention."""
        place = self.topics.place(partition)

        async def delete() -> None:
            moment = int((time.time() - kept_for) * 1000)
            first_young = (await self._watch.offsets([partition], moment))[partition]
            before = through if first_young < 0 else min(through, first_young)
            if before <= (await self._watch.offsets([partition], EARLIEST))[partition]:
                return
            async with self._admin() as admin:
                settings = await settings_of(admin, place.topic) or {}
                if settings.get("retention.ms") == UNTIL_LEARNED:
                    await admin.delete_records({place: RecordsToDelete(before)})

        self._run(delete())

    def close(self) -> None:
        async def stop() -> None:
            clients = [client for client in (self._producer, *self._readers.values()) if client]
            stopping = [*self._stopping, *(asyncio.ensure_future(client.stop()) for client in clients)]
            for task in self._watching:
                task.cancel()
            if self._client:
                stopping.append(asyncio.ensure_future(self._client.close()))
            if stopping:
                await asyncio.wait(stopping, timeout=2)
            # Another thread may be waiting for one of these, and the timeouts end with the loop.
            if left := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in left:
                    task.cancel()
                await asyncio.wait(left, timeout=2)

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self, new_partitions: int) -> None:
        await self._replace_producer()
        while not await self._topics_are_prepared(new_partitions):
            await asyncio.sleep(RETRY)
        self._client = AIOKafkaClient(request_timeout_ms=AWAY_AFTER * 1000, **self.brokers.client_settings())
        self._watch = OffsetWatch(self._client, self.topics)
        await self._client.bootstrap()
        await self._client.set_topics(self.topics.all)
        # A new topic takes a moment to reach every broker.
        while not all(map(self._watch.count, self.topics.all)):
            await asyncio.sleep(RETRY)
            await self._client.force_metadata_update()
        self.partitions = self._watch.count(self.topics.ratings)
        watches = (
            partial(self._watch.run, self.partitions),
            partial(report_connection_faults, self.brokers.client_settings(), lambda: bool(self._watch.faults)),
        )
        self._watching = [asyncio.create_task(_for_ever(watch)) for watch in watches]

    async def _topics_are_prepared(self, new_partitions: int) -> bool:
        """False after a fault that passes, such as the admin client's picking a broker that has just died."""
        try:
            async with self._admin() as admin:
                await prepare_topics(admin, self.topics, new_partitions)
        except KafkaError as error:
            if not error.retriable:
                raise
            return False
        return True

    @asynccontextmanager
    async def _admin(self) -> AsyncIterator[Any]:
        admin = AIOKafkaAdminClient(request_timeout_ms=PATIENCE * 1000, **self.brokers.client_settings())
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()

    async def _replace_producer(self) -> None:
        fresh = await _started(AIOKafkaProducer(enable_idempotence=True, **self.brokers.client_settings()))
        if self._producer:
            task = asyncio.create_task(self._producer.stop())
            self._stopping.add(task)
            task.add_done_callback(self._stopping.discard)
        self._producer = fresh

    async def _reader(self, partition: int) -> Any:
        """One for each partition, so that none waits behind another's poll."""
        if partition not in self._readers:
            reader = AIOKafkaConsumer(
                auto_offset_reset="none",
                isolation_level="read_committed",
                fetch_max_wait_ms=100,
                **self.brokers.client_settings(),
            )
            await _started(reader)
            reader.assign([self.topics.place(partition)])
            self._readers[partition] = reader
        return self._readers[partition]

    def _run(self, call: Coroutine[Any, Any, Result], timeout: float = PATIENCE) -> Result:
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, timeout), self._loop).result()
        except (KafkaError, OSError) as error:
            raise UnavailableError(f"Kafka: {str(error) or 'no answer'}; try again shortly") from error
        except concurrent.futures.CancelledError as error:
            raise UnavailableError("this worker is stopping; try again shortly") from error


def _is_address(address: str) -> bool:
    try:
        host, port, _ = get_ip_port_afi(address)
    except ValueError:
        return False
    return bool(host) and 0 < port < 2**16


async def _for_ever(watch: Callable[[], Coroutine[Any, Any, None]]) -> None:
    while True:
        try:
            await watch()
        except Exception:
            logger.exception("Watching Kafka has failed, and begins again")
            await asyncio.sleep(AWAY_AFTER)


async def _started(client: Any) -> Any:
    try:
        await client.start()
    except BaseException:
        await client.stop()
        raise
    return client
