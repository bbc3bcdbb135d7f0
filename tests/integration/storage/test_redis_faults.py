"""The log and the store on real Redis servers that fail over, restart, fill up or limit their user."""

import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
import redis

from stream_app.core.errors import SetupError, UnavailableError, WentBackError
from stream_app.storage.log import Message
from stream_app.storage.partitions import STAGING
from stream_app.storage.redis.log import RedisLog
from stream_app.storage.redis.server import RedisServer, check
from stream_app.storage.redis.store import RedisStore
from stream_app.storage.store import Checkpoint, check_fence, checkpoint_of
from tests.programs import free_port, require
from tests.redis_server import MovingAddress, Redis, Sentinel
from tests.service import eventually

MESSAGE = [Message(0, b"event", 1)]


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(stack, tmp_path_factory):
    return lambda *settings, kind=Redis: stack.enter_context(kind(tmp_path_factory.mktemp("redis"), *settings))


@pytest.fixture
def connect(stack, monkeypatch):
    monkeypatch.setattr("stream_app.storage.redis.primary.CHECK_INTERVAL", 0)

    def connect(url):
        server = stack.enter_context(closing(RedisServer.connect(url, "test")))
        return RedisLog(server), RedisStore(server)

    return connect


@pytest.fixture
def pair(start):
    primary, replica = start(), start()
    replica.follow(primary)
    return primary, replica


def commit(store, value, after=None):
    after = after or checkpoint_of(store, 0)
    store.commit(0, after._replace(commits=after.commits + 1), {"rows": {1: value}})


def test_a_demoted_server_is_not_read_and_its_promotion_is_a_new_epoch(pair, connect):
    old, new = pair
    log, store = connect(old.url)
    commit(store, b"first")
    log.append(MESSAGE)
    new.promote()
    old.follow(new)
    for read in log.ends, store.checkpoints:
        with pytest.raises(UnavailableError, match="not the primary"):
            read()
    old.promote()
    assert (store.scan("rows"), store.epoch) == ({1: b"first"}, 1)


def test_a_first_replica_is_no_new_epoch(start, connect):
    primary = start()
    log, store = connect(primary.url)
    start().follow(primary)
    assert (log.append(MESSAGE), store.epoch) == ({0: 1}, 0)


def test_a_primary_that_does_not_know_it_is_replaced_acknowledges_nothing(pair, stack, connect):
    old, new = pair
    address = stack.enter_context(MovingAddress(old))
    log, store = connect(address.url)
    log.append(MESSAGE)
    new.promote()
    with pytest.raises(UnavailableError, match="replica"):
        log.append(MESSAGE)
    eventually(lambda: not old.client.info()["connected_slaves"])
    address.server = new
    assert (log.append(MESSAGE), store.epoch) == ({0: 2}, 1)
    assert new.client.xlen("test:log:0") == 2


def test_a_write_waits_for_a_slow_replica_and_not_for_one_that_is_long_gone(pair, connect, monkeypatch):
    monkeypatch.setattr("stream_app.storage.redis.sync.LONGEST_REPLICATION", 1)
    primary, replica = pair
    log, store = connect(primary.url)
    replica.process.send_signal(signal.SIGSTOP)
    with pytest.raises(UnavailableError, match="has not taken a write"):
        log.append(MESSAGE)
    with pytest.raises(UnavailableError, match="has not taken a write"):
        store.commit(STAGING, Checkpoint(1), {})
    replica.kill()
    eventually(lambda: not primary.client.info()["connected_slaves"])
    with pytest.raises(UnavailableError, match="has lost a replica"):
        log.append(MESSAGE)
    monkeypatch.setattr("stream_app.storage.redis.primary.FAILOVER_TIME", 0)
    assert log.append(MESSAGE) == {0: 2}


def test_a_primary_that_restarts_while_its_replica_is_promoted_acknowledges_nothing(pair, connect):
    old, new = pair
    log, _ = connect(old.url)
    old.kill()
    new.promote()
    old.start()
    with pytest.raises(UnavailableError, match="has lost a replica"):
        log.append(MESSAGE)


def test_what_was_read_before_a_failover_is_neither_committed_nor_trimmed_after_it(pair, stack, connect):
    old, new = pair
    address = stack.enter_context(MovingAddress(old))
    log, store = connect(address.url)
    commit(store, b"first")
    log.append(MESSAGE)
    before = checkpoint_of(store, 0)
    new.promote()
    old.kill()
    address.server = new
    with pytest.raises(WentBackError):
        commit(store, b"from the old primary's log", before)
    with pytest.raises(WentBackError):
        check_fence(store, 0, before._replace(commits=2))
    log.trim(0, 1)
    assert (store.scan("rows"), len(log.read(0, 0, 10, 0))) == ({1: b"first"}, 1)
    commit(store, b"second")


def test_a_commit_that_loses_its_connection_blames_no_rival(start, connect):
    _, store = connect(start("--client-query-buffer-limit", "1mb").url)
    with pytest.raises(UnavailableError, match="Redis: "):
        store.commit(0, Checkpoint(1), {"rows": {1: bytes(10**7)}})
    commit(store, b"small")


def test_a_restart_costs_an_idle_connection_no_call_and_is_seen_by_the_commit_watcher(start, connect):
    server = start()
    _, store = connect(server.url)
    store.commit(0, Checkpoint(1), {})
    seen = store.newest_commit(b"0", 0.01)
    server.kill()
    server.start()
    assert (store.newest_commit(seen, 0.01), store.epoch) == (seen, 1)
    commit(store, b"second")
    assert store.newest_commit(b"9" * 15, 0.01) not in (seen, b"9" * 15)


def test_empty_writes_are_taken(start, connect):
    log, store = connect(start().url)
    store.commit(0, Checkpoint(1, 5), {"rows": {}})
    assert (log.append([]), log.ends(), store.checkpoints()) == ({}, {}, {0: Checkpoint(1, 5)})


def test_a_full_server_takes_no_part_of_a_write_and_still_reads_and_trims(start, connect):
    server = start()
    log, store = connect(server.url)
    log.append(MESSAGE)
    rows = {(0, 1): b"a", (1, 1): b"b"}
    store.commit(0, Checkpoint(1, 1), {"pairs": rows})
    server.client.config_set("maxmemory", 1)
    for write in lambda: log.append(MESSAGE), lambda: store.commit(0, Checkpoint(2, 1), {"pairs": dict.fromkeys(rows)}):
        with pytest.raises(UnavailableError, match="maxmemory"):
            write()
    log.trim(0, 1)
    assert (store.read("pairs", list(rows)), log.ends(), log.read(0, 0, 10, 0)) == (rows, {0: 1}, [])


@pytest.mark.parametrize("command", ["xadd", "set", "hset", "hdel"])
def test_a_user_without_a_command_gets_no_part_of_a_commit(start, connect, command):
    server = start("--user", "eyeful", "on", ">secret", "~test:*", "+@all")
    log, store = connect(server.url.replace("//", "//eyeful:secret@"))
    commit(store, b"first")
    writes = {"more": {1: b"new"}, "rows": {1: None}}
    server.client.execute_command("ACL SETUSER", "eyeful", f"-{command}")
    with pytest.raises(UnavailableError):
        store.commit(0, Checkpoint(2), writes)
    if command == "xadd":
        with pytest.raises(UnavailableError):
            log.append(MESSAGE)
    assert (store.scan("rows"), store.scan("more"), store.checkpoints()) == ({1: b"first"}, {}, {0: Checkpoint(1)})
    server.client.execute_command("ACL SETUSER", "eyeful", f"+{command}")
    store.commit(0, Checkpoint(2), writes)
    assert log.append(MESSAGE) == {0: 1}


def test_sentinels_are_asked_with_passwords_and_tls(start, connect, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([require("openssl"), *making.split(), "-keyout", key, "-out", certificate], check=True)
    tls = {"cert-file": certificate, "key-file": key, "ca-cert-file": certificate, "auth-clients": "no"}
    port, sentinel_port = free_port(), free_port()
    settings = [part for name, value in tls.items() for part in (f"--tls-{name}", value)]
    start(*settings, "--tls-port", str(port), "--requirepass", "p@ss,1")
    lines = [f"tls-{name} {value}" for name, value in (tls | {"port": sentinel_port, "replication": "yes"}).items()]
    start(port, *lines, "sentinel auth-pass main p@ss,1", "requirepass s3cret", kind=Sentinel)
    url = f"rediss+sentinel://:p%40ss%2C1@127.0.0.1:{free_port()},127.0.0.1:{sentinel_port}/main/2"
    url += f"?sentinel_password=s3cret&ssl_ca_certs={certificate}"

    assert connect(url)[0].append(MESSAGE) == {0: 1}
    assert connect(f"rediss://:p%40ss%2C1@127.0.0.1:{port}/2?ssl_ca_certs={certificate}")[0].ends() == {0: 1}
    for right, wrong, cause in [
        ("=s3cret", "=s3cret2", "refuses the URL's sentinel_password"),
        ("%2C1@", "%2C2@", "invalid username-password"),
        ("/main", "/other", "no Sentinel knows a working primary"),
        (f"&ssl_ca_certs={certificate}", "", "CERTIFICATE_VERIFY_FAILED"),
        ("/main/2", "", "not a Redis URL"),
        ("?", "?colour=red&", "unknown option"),
    ]:
        with pytest.raises(SetupError, match=cause) as refusal:
            connect(url.replace(right, wrong))
        assert "s3cret" not in str(refusal.value)


def test_no_worker_writes_after_a_newer_format_has(start, connect, monkeypatch):
    server = start()
    _, store = connect(server.url)
    commit(store, b"first")
    with pytest.raises(redis.ResponseError):  # as formats 1 and 2 check their fence
        server.client.eval('return (redis.call("GET", KEYS[1]) or 0) + 1', 1, "test:commits:0")
    monkeypatch.setattr("stream_app.storage.redis.store.FORMAT", 2)
    with pytest.raises(SetupError, match="upgrade this worker"):
        commit(store, b"second")
    assert store.scan("rows") == {1: b"first"}


def test_a_server_that_lacks_what_is_needed_is_named_at_the_start(start, connect):
    with pytest.raises(SetupError, match="cannot run a Lua script"):
        connect(start("--user", "default", "on", "nopass", "~*", "+@all", "-eval").url)
    info = {"redis_version": "7.1", "maxmemory_policy": "noeviction", "aof_enabled": 1}
    check(info | {"master_replid": "a"}, disposable=False)
    with pytest.raises(SetupError, match="run_id"):
        check(info, disposable=False)
