"""What every log and every store must do."""

import sqlite3
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path

import fakeredis
import pytest

from stream_app.core.errors import FencedError
from stream_app.storage.log import Entry, Message
from stream_app.storage.memory import MemoryLog, MemoryStore
from stream_app.storage.redis.cluster import RedisCluster
from stream_app.storage.redis.log import RedisLog
from stream_app.storage.redis.server import RedisServer
from stream_app.storage.redis.store import RedisStore
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.storage.store import Checkpoint
from tests.redis_cluster import Cluster
from tests.redis_server import Redis


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture(scope="module")
def cluster_url(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.url


@pytest.fixture(params=["memory", "sqlite", "fakeredis", "redis", "cluster"])
def backend(request, tmp_path, monkeypatch):
    """How to connect to one log and one store."""
    if request.param == "memory":
        return cache(MemoryLog), cache(MemoryStore)
    if request.param == "sqlite":
        return partial(SqliteLog, tmp_path), partial(SqliteStore, tmp_path)
    if request.param == "fakeredis":
        monkeypatch.setenv("LUA_PATH", str(Path(__file__).parents[2] / "lua" / "?.lua"))
        client = partial(fakeredis.FakeRedis, server=fakeredis.FakeServer(), lua_modules={"cmsgpack"})
        return lambda: RedisLog(RedisServer(client(), "test")), lambda: RedisStore(RedisServer(client(), "test"))
    if request.param == "cluster":
        url, namespace = request.getfixturevalue("cluster_url"), uuid.uuid4().hex
        shards = partial(RedisCluster, url, namespace, partial(RedisServer.connect, namespace=namespace, is_shard=True))
        return lambda: RedisLog(shards()), lambda: RedisStore(shards())
    connect = partial(RedisServer.connect, request.getfixturevalue("redis_url"), uuid.uuid4().hex)
    return lambda: RedisLog(connect()), lambda: RedisStore(connect())


def connections(make):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(make()))


@pytest.fixture
def open_log(backend):
    yield from connections(backend[0])


@pytest.fixture
def open_store(backend):
    yield from connections(backend[1])


@pytest.fixture
def log(open_log):
    return open_log()


@pytest.fixture
def store(open_store):
    return open_store()


def test_offsets_count_each_partitions_events(log):
    assert log.append([Message(0, b"a", 2), Message(-1, b"b", 1), Message(0, b"c", 3)]) == {0: 5, -1: 1}
    assert log.ends() == {0: 5, -1: 1}
    assert log.read(0, 0, 100, 0) == [Entry(2, b"a"), Entry(5, b"c")]
    assert log.read(0, 2, 100, 0) == [Entry(5, b"c")]
    assert log.read(0, 5, 100, 0) == []


def test_a_read_stops_near_its_limit_but_gives_at_least_one_message(log):
    log.append([Message(0, bytes([number]), 1000) for number in range(100)])
    assert 1 <= len(log.read(0, 0, 10, 0)) <= len(log.read(0, 0, 10_000, 0)) <= 20


def test_a_read_wakes_for_a_new_message(log):
    late = threading.Timer(0.05, log.append, [[Message(0, b"late", 1)]])
    late.start()
    assert log.read(0, 0, 1, timeout=30) == [Entry(1, b"late")]
    late.join()


def test_offsets_go_on_rising_after_a_trim_and_a_restart(open_log):
    first = open_log()
    first.append([Message(0, b"a", 1), Message(0, b"b", 1)])
    first.trim(0, 1)
    assert first.read(0, 1, 10, 0) == [Entry(2, b"b")]
    first.trim(0, 2)
    assert open_log().append([Message(0, b"c", 1)]) == {0: 3}


def test_appends_from_many_threads_all_get_their_own_offsets(log):
    with ThreadPoolExecutor(4) as pool:
        offsets = pool.map(lambda number: log.append([Message(0, bytes([number]), 1)])[0], range(40))
    assert sorted(offsets) == list(range(1, 41))


def test_keys_keep_their_type_and_any_text(store):
    names = {"7": b"a", "007": b"b", "é/東京 \x00'\";--": b"c", "": b""}
    pairs = {(1, 7): b"d", (1, 8): b"e", (2**50, -1): b"f"}
    store.commit(0, Checkpoint(1, 0), {"names": names, "numbers": {7: b"g"}, "pairs": pairs})
    assert store.read("names", [*names, "absent"]) == store.scan("names") == names
    assert store.read("numbers", [7, 8]) == store.scan("numbers") == {7: b"g"}
    assert store.read("pairs", list(pairs)) == store.scan("pairs", [1, 2**50, 3]) == pairs
    assert store.scan("pairs", [2**50]) == {(2**50, -1): b"f"}


def test_nothing_is_read_from_an_unknown_table_or_with_no_keys(store):
    store.commit(0, Checkpoint(1, 0), {"rows": {(0, 1): b"a"}})
    assert store.read("other", [1]) == store.scan("other") == store.read("rows", []) == store.scan("rows", []) == {}


def test_a_large_commit_is_stored_whole(store):
    rows = {(number % 7, number): str(number).encode() for number in range(20_000)}
    store.commit(0, Checkpoint(1, 0), {"rows": rows})
    assert store.read("rows", list(rows)) == rows
    store.commit(0, Checkpoint(2, 0), {"rows": dict.fromkeys(rows)})
    assert store.scan("rows", range(7)) == {}


@pytest.mark.parametrize("size", [0, 1, 31, 32, 255, 256, 65_535, 65_536])
def test_a_value_keeps_every_byte(store, size):
    rows = {(group, 0): (bytes(range(255, -1, -1)) * 256)[:size] for group in range(2)}
    store.commit(0, Checkpoint(1, 0), {"rows": rows})
    assert store.read("rows", list(rows)) == rows


def test_commits_are_seen_by_a_later_connection(open_store):
    writer = open_store()
    writer.commit(3, Checkpoint(1, 40), {"rows": {1: b"a", 2: b"b"}})
    writer.commit(3, Checkpoint(2, 50), {"rows": {1: None, 2: b"c"}})
    reader = open_store()
    assert reader.scan("rows") == {2: b"c"}
    assert reader.checkpoints() == {3: Checkpoint(2, 50)}


@pytest.mark.parametrize("commits", [1, 3])
def test_a_commit_out_of_turn_is_fenced_and_writes_nothing(store, commits):
    store.commit(0, Checkpoint(1, 10), {"rows": {1: b"first"}})
    with pytest.raises(FencedError):
        store.commit(0, Checkpoint(commits, 20), {"rows": {1: b"stale", 2: b"stale"}})
    assert store.scan("rows") == {1: b"first"}
    assert store.checkpoints() == {0: Checkpoint(1, 10)}


def test_a_session_expires(store):
    store.sessions.put("lasting", b"a", 600)
    store.sessions.put("brief", b"b", 0.001)
    threading.Event().wait(0.02)
    assert [store.sessions.get(name) for name in ("lasting", "brief", "unknown")] == [b"a", None, None]


def test_sessions_are_counted_until_they_expire(store):
    for name, seconds in ("a", 60), ("a", 60), ("b", 60), ("brief", 0.001):
        store.sessions.put(name, b"value", seconds)
    time.sleep(0.01)
    assert store.sessions.count() == 2


def test_of_rival_commits_exactly_one_succeeds(store):
    def commit(rival):
        with suppress(FencedError):
            store.commit(0, Checkpoint(1, rival), {"rows": {rival: b"mine"}})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(commit, range(8)))
    assert list(store.scan("rows")) == [store.checkpoints()[0].offset]


def test_a_session_is_replaced_only_by_one_who_has_seen_it(store):
    store.sessions.put("name", b"a", 600)
    assert [store.sessions.put("name", new, 600, replacing=b"a") for new in (b"b", b"c")] == [True, False]
    assert store.sessions.get("name") == b"b"


def test_sqlite_reads_rows_that_together_exceed_its_longest_text(tmp_path):
    rows = {(1, key): bytes([key]) * 400 for key in range(5)}
    with closing(SqliteStore(tmp_path)) as store:
        store.commit(0, Checkpoint(1, 0), {"t": rows})
        with store._database.reading() as sql:
            sql.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 1000)
        assert store.read("t", list(rows)) == store.scan("t", [1]) == rows
