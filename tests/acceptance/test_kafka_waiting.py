"""What waits for the broker and what does not, judged by the calls that are made and the threads that are held."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import mode
import pytest

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.errors import SetupError, UnavailableError
from stream_app.core.events import Rated
from stream_app.library.publishing import publish
from stream_app.library.transaction import Transaction
from stream_app.opening import open_library
from stream_app.storage.kafka import offsets
from stream_app.storage.kafka.log import Brokers, KafkaLog
from stream_app.storage.log import Entry, Message, MessageChecksum
from stream_app.storage.memory import MemoryStore
from tests.kafka.cluster import Kafka
from tests.service import eventually
from workers.learner import faust_app
from workers.query.app import create_app
from workers.query.appending import Appender
from workers.query.auth import Keys
from workers.query.worker import QueryWorker
from workers.runtime.supervisor import Supervisor

pytestmark = pytest.mark.filterwarnings("ignore::litestar.exceptions.LitestarDeprecationWarning")


def library_on(deployment):
    log = deployment.enter_context(closing(KafkaLog(Brokers([deployment.kafka]), deployment.namespace, 1)))
    library = open_library(log, MemoryStore(), "none", transport="kafka")
    eventually(lambda: log.ends() == {})
    return library


def rate(library):
    return publish(library, [Rated(user="ann", image="0", rating=5, time=clock.stamp())])


def commit(library, offset):
    Transaction(library.store, 0, library.checkpoint(0)).commit(Entry(offset, b""))


def calls_to_the_broker(monkeypatch, log):
    """The names of the calls that wait for the broker from now on."""
    calls, run = [], log._run
    monkeypatch.setattr(log, "_run", lambda call, *rest: calls.append(call.__name__) or run(call, *rest))
    return calls


def test_a_write_is_one_call_even_while_other_workers_write(on_kafka, monkeypatch):
    library = library_on(on_kafka)
    other = on_kafka.enter_context(closing(KafkaLog(library.log.brokers, on_kafka.namespace)))
    rate(library)
    calls = calls_to_the_broker(monkeypatch, library.log)
    for _ in range(5):
        commit(library, other.append([Message(0, b"", 1)])[0])
        rate(library)
    assert calls == ["send"] * 5


def test_no_write_to_a_recreated_topic_is_acknowledged_even_before_its_end_is_seen(on_kafka, monkeypatch):
    monkeypatch.setattr(offsets, "POLL", 3600)
    library = library_on(on_kafka)
    log = library.log
    rate(library)
    commit(library, log.append([Message(0, b"", 1)] * 9)[0])
    on_kafka.cluster.delete(log.topics.ratings)
    on_kafka.cluster.create(log.topics.ratings)
    for _ in range(3):
        with pytest.raises(UnavailableError, match="older than the store"):
            rate(library)
    assert log.end(0) == 1


@pytest.mark.parametrize(
    "addresses", [[], ["localhost:abc"], ["localhost:9092", ":9092"], ["localhost:99999"], ["[::1"]]
)
def test_what_is_no_address_is_refused_before_any_connection(addresses):
    with pytest.raises(SetupError, match="is not a broker's address"):
        Brokers(addresses)


def test_closing_ends_a_read_that_is_waiting(on_kafka):
    log = KafkaLog(Brokers([on_kafka.kafka]), on_kafka.namespace, 1)
    begun, outcomes = threading.Event(), []

    async def endless(_):
        begun.set()
        await asyncio.Event().wait()

    def read():
        with pytest.raises(UnavailableError) as caught:
            log.read(0, 0, 1, timeout=3600)
        outcomes.append(str(caught.value))

    log._reader = endless
    threading.Thread(target=read, daemon=True).start()
    begun.wait()
    log.close()
    assert "stopping" in eventually(lambda: outcomes)[0]


def test_the_ends_are_still_watched_after_an_unexpected_error(on_kafka, monkeypatch, caplog):
    log = library_on(on_kafka).log
    with monkeypatch.context() as patch:
        patch.setattr(log._watch, "public_partitions", lambda: 1 / 0)
        eventually(lambda: "ZeroDivisionError" in caplog.text)
    other = on_kafka.enter_context(closing(KafkaLog(log.brokers, on_kafka.namespace)))
    other.append([Message(0, b"", 1)])
    assert eventually(lambda: log.recent_ends({}, [0])[0]) == 1


def test_a_read_that_times_out_does_not_vouch_for_a_message(on_kafka, monkeypatch):
    log = library_on(on_kafka).log
    log.append([Message(0, b"another", 1)])
    mark = MessageChecksum.of(Entry(1, b"learned"))
    with monkeypatch.context() as patch:
        patch.setattr(log, "read", lambda *_, **__: [])
        with pytest.raises(UnavailableError, match="cannot be read"):
            log.holds(0, mark)
    assert not log.holds(0, mark)
    assert log.holds(0, MessageChecksum.of(Entry(1, b"another")))


@pytest.fixture
def member(on_kafka, tmp_path, monkeypatch):
    """A member of the consumer group without learners, whose deliveries stay in its inboxes."""
    monkeypatch.setattr(faust_app, "partition_loops", lambda *_: {})
    library = library_on(on_kafka)
    with Supervisor() as supervisor:
        member = faust_app.GroupMember(library.log, on_kafka.namespace, Replica(library, tmp_path), supervisor)
        supervisor.start({"consumer group": member.run})
        yield member


def delivered(member):
    return len(member._inboxes[0]._queue)


def test_a_learner_in_another_process_is_told_of_the_events_that_someone_waits_for(member):
    appender = Appender(member._replica.library, backlog=100)
    waiters, events = member._replica.waiters, [Rated(user="ann", image="0", rating=5, time=1)]
    asyncio.run(appender.together(events))
    eventually(lambda: delivered(member) == 1)
    assert not waiters.any_beyond(0, offset=0)

    assert asyncio.run(appender.at_once(events)) == {0: 2}
    waiters.sleep(60, partition=0, offset=1)
    assert [waiters.any_beyond(0, offset) for offset in (1, 2)] == [True, False]


def test_faust_delivers_a_backlog_without_a_race_for_each_message(member, monkeypatch):
    race, races = mode.Service.wait_first, []
    monkeypatch.setattr(mode.Service, "wait_first", lambda *calls, **rest: races.append(1) or race(*calls, **rest))
    member._log.append([Message(0, b"events", 1)] * 2000)
    eventually(lambda: delivered(member) == 2000)
    assert len(races) < 200


def client_of(library, folder):
    worker = QueryWorker(Replica(library, folder), None, folder, Supervisor())
    return httpx.AsyncClient(transport=httpx.ASGITransport(create_app(worker, Keys())), base_url="http://127.0.0.1")


@pytest.mark.faults
def test_while_the_broker_is_away_no_request_waits_for_it(on_redis, tmp_path, monkeypatch):
    library = library_on(on_redis.with_kafka(Kafka()))
    http = client_of(library, tmp_path)
    rate(library)
    calls = calls_to_the_broker(monkeypatch, library.log)
    on_redis.cluster.kill()

    async def answers():
        await http.get("/readyz")
        await http.get("/metrics")
        await asyncio.to_thread(eventually, lambda: set(library.own_partitions) <= set(library.log._watch.faults))
        write = await http.post("/v1/ratings", json={"ratings": [{"user": "ann", "image": 0, "rating": 5}]})
        assert (write.status_code, (await http.get("/readyz")).status_code) == (503, 503)
        assert "does not answer" in write.text
        assert "eyeful_backends_up 0" in (await http.get("/metrics")).text

    asyncio.run(answers())
    assert calls == []


@pytest.mark.parametrize(
    ("method", "path", "body", "stuck"),
    [
        ("GET", "/v1/status", {}, "workers.query.routes.status.progress"),
        ("POST", "/v1/images", {"files": {"file": ("a.png", b"a")}}, "workers.query.routes.images._add_files"),
    ],
)
def test_requests_that_wait_for_the_log_leave_the_threads_to_the_reads(
    on_kafka, tmp_path, monkeypatch, method, path, body, stuck
):
    http = client_of(library_on(on_kafka), tmp_path)
    entered, released = threading.Event(), threading.Event()

    def wait_for_the_log(*_):
        entered.set()
        released.wait()
        raise UnavailableError("the broker is away")

    async def answers():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        waiting = asyncio.create_task(http.request(method, path, **body))
        try:
            while not (entered.is_set() or waiting.done()):
                await asyncio.sleep(0.01)
            for read in "/v1/recommendations?user=ann", "/readyz", "/metrics":
                assert (await asyncio.wait_for(http.get(read), 30)).is_success
        finally:
            released.set()
        assert (await waiting).status_code == 503

    monkeypatch.setattr(stuck, wait_for_the_log)
    asyncio.run(answers())
