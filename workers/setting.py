"""The three settings: where a library's log and store are, and how its learners share the work."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self

from stream_app.catalog.replica import Replica
from stream_app.core import disk
from stream_app.core.errors import SetupError, needs_extra
from stream_app.core.scale import Scale
from stream_app.library.library import Library
from stream_app.library.tables import ONLY, SETTINGS
from stream_app.opening import Transport, open_library
from stream_app.storage.log import Log
from stream_app.storage.partitions import LIBRARY
from stream_app.storage.store import Store
from workers.learner.loops import follow_model, learning_loops
from workers.runtime.location import Location
from workers.runtime.lockfile import hold_lock
from workers.runtime.priority import YieldingStore
from workers.runtime.supervisor import Loop, Supervisor

if TYPE_CHECKING:
    from stream_app.storage.redis.server import Homes


@dataclass(frozen=True)
class Backends:
    """An open log and store.

    `learners` gives the loops of a process that learns, and `followers` those of any that shares its store with others.
    `accept_loss` steps over events that the log has lost, and `prepare` comes before a library is opened or made.
    """

    log: Log
    store: Store
    transport: Transport
    learners: Callable[[Replica, Supervisor], dict[str, Loop]]
    partitions: int = 1
    accept_loss: Callable[[Replica], None] = lambda _: None
    followers: Callable[[Replica], dict[str, Loop]] = lambda _: {}
    prepare: Callable[[], None] = lambda: None

    def library(self, encoder: str | None, scale: Scale | None, split: int = 0) -> Library:
        """The library in these backends. A new one is made with this encoder and scale."""
        self.prepare()
        return open_library(self.log, YieldingStore(self.store), encoder, scale, self.partitions, self.transport, split)


@dataclass(frozen=True, kw_only=True)
class Setting(Location):
    """A location that can be opened. A backend's client is imported only if it is used."""

    @classmethod
    def at(cls, location: Location) -> Self:
        """The setting of the library at `location`."""
        return cls(**vars(location))

    @property
    def place(self) -> str:
        """Where the library is, in words for a message."""
        return f"the namespace {self.namespace}" if self.redis else str(self.data)

    def holds_a_library(self) -> bool:
        """Whether a library has been made here."""
        if not self.redis:
            return (self.data / "store.db").exists()
        from stream_app.storage.redis.store import RedisStore

        with closing(self._connected(self.redis, holds_log=False)) as homes:
            return bool(RedisStore(homes).checkpoints())

    @contextmanager
    def open(self, creates: bool = True) -> Iterator[Backends]:
        """The backends, open until the block ends. Unless it `creates`, a missing library is an error."""
        if self.kafka and not self.redis:
            raise SetupError("--kafka keeps only the log; pass --redis too, for the store")
        if not (creates or self.holds_a_library()):
            raise SetupError(
                f"there is no library in {self.place}; name one with --data or --url, "
                "or start one by adding photos or importing vectors"
            )
        with ExitStack() as stack:
            try:
                self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self.redis:
                    stack.enter_context(hold_lock(self.data))
            except OSError as error:
                raise SetupError(
                    f"{self.data} cannot hold a library: {disk.cause_of(error)}, or choose another --data"
                ) from error
            yield self._on_redis(stack, self.redis) if self.redis else self._embedded(stack)

    def _embedded(self, stack: ExitStack) -> Backends:
        from stream_app.storage.sqlite.log import SqliteLog
        from stream_app.storage.sqlite.recovery import mend_log
        from stream_app.storage.sqlite.store import SqliteStore
        from workers.learner.scrubber import fold_journal, scrub

        store = stack.enter_context(closing(SqliteStore(self.data)))
        mend_log(self.data, _learned_offsets(store))
        log = stack.enter_context(closing(SqliteLog(self.data)))

        def learners(replica: Replica, _: Supervisor) -> dict[str, Loop]:
            return learning_loops(replica) | {
                "scrubber": partial(scrub, log, store),
                "journal": partial(fold_journal, store),
            }

        return Backends(log, store, "sqlite", learners)

    def _connected(self, url: str, *, holds_log: bool) -> "Homes":
        from stream_app.storage.redis.cluster import SCHEMES, RedisCluster
        from stream_app.storage.redis.server import RedisServer
        from stream_app.storage.redis.store import RedisStore

        connect = partial(
            RedisServer.connect, namespace=self.namespace, disposable=self.disposable, holds_log=holds_log
        )
        if url.partition(":")[0] not in SCHEMES:
            return connect(url)
        cluster = RedisCluster(url, self.namespace, partial(connect, is_shard=True))
        store = RedisStore(cluster)

        def partitions() -> int:
            if settings := SETTINGS.get(store, ONLY):
                cluster.partitions = lambda: settings.partitions  # It never changes.
            return settings.partitions if settings else 0

        cluster.partitions = partitions
        return cluster

    def _on_redis(self, stack: ExitStack, url: str) -> Backends:
        from stream_app.storage.redis.cluster import RATING_PARTITIONS, RedisCluster
        from stream_app.storage.redis.log import RedisLog
        from stream_app.storage.redis.store import RedisStore
        from workers.learner.leader_election import learn_while_leader, watch_commits

        server = self._connected(url, holds_log=not self.kafka)
        stack.callback(server.close)
        store = RedisStore(server)

        def followers(replica: Replica) -> dict[str, Loop]:
            return {
                "commit watcher": partial(watch_commits, store, replica),
                "follower": partial(follow_model, replica),
            }

        if self.kafka:
            return replace(self._on_kafka(stack, self.kafka, store), followers=followers)
        log = RedisLog(server)
        settings = SETTINGS.get(store, ONLY)
        if settings and settings.transport == "redis":
            log.mend(dict.fromkeys(range(settings.partitions), 0) | _learned_offsets(store))

        def learners(replica: Replica, supervisor: Supervisor) -> dict[str, Loop]:
            return {"lease": partial(learn_while_leader, server.home(LIBRARY), replica, supervisor)}

        partitions = settings.partitions if settings else RATING_PARTITIONS if isinstance(server, RedisCluster) else 1
        return Backends(log, store, "redis", learners, partitions, followers=followers)

    def _on_kafka(self, stack: ExitStack, addresses: str, store: Store) -> Backends:
        with needs_extra("kafka", "--kafka"):
            from stream_app.learners.kafka_gaps import accept_loss, begin_public_topic
            from stream_app.storage.kafka.log import Brokers, KafkaLog
            from stream_app.storage.kafka.oauth import TokenProvider
            from stream_app.storage.kafka.topics import RATING_PARTITIONS
            from workers.learner.faust_app import GroupMember
        if bool(self.kafka_user) != bool(self.kafka_password):
            raise SetupError("SASL needs both --kafka-user and --kafka-password")
        listed = addresses.replace(",", " ").split()
        login = self.kafka_user, self.kafka_password
        brokers = Brokers(listed, self._tls(), *login, self.kafka_mechanism)
        if self.kafka_token_url:
            tokens = TokenProvider(self.kafka_token_url, *login, self.kafka_scope)
            brokers = Brokers(listed, brokers.tls, mechanism="OAUTHBEARER", tokens=tokens)
        elif self.kafka_mechanism == "OAUTHBEARER" or (self.kafka_mechanism != "PLAIN" and not self.kafka_user):
            raise SetupError("--kafka-mechanism needs --kafka-user, or for OAUTHBEARER --kafka-token-url")
        settings = SETTINGS.get(store, ONLY)
        partitions = settings.partitions if settings and settings.transport == "kafka" else RATING_PARTITIONS
        log = stack.enter_context(closing(KafkaLog(brokers, self.namespace, partitions)))

        def learners(replica: Replica, supervisor: Supervisor) -> dict[str, Loop]:
            return {"consumer group": GroupMember(log, self.namespace, replica, supervisor).run}

        return Backends(
            log,
            store,
            "kafka",
            learners,
            log.partitions,
            partial(accept_loss, log=log),
            prepare=partial(begin_public_topic, store, log),
        )

    def _tls(self) -> ssl.SSLContext | None:
        if not (self.kafka_tls or self.kafka_ca or self.kafka_certificate):
            return None
        try:
            context = ssl.create_default_context(cafile=self.kafka_ca)
            if self.kafka_certificate:
                context.load_cert_chain(self.kafka_certificate)
        except OSError as error:
            raise SetupError(f"--kafka-ca or --kafka-certificate cannot be read: {error}; give PEM files") from error
        return context


def _learned_offsets(store: Store) -> dict[int, int]:
    return {partition: checkpoint.offset for partition, checkpoint in store.checkpoints().items()}
