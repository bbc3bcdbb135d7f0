"""Workers apart on a real Redis, and what happens when each part dies."""

import shutil
import signal
from contextlib import closing

import httpx
import pytest

from stream_app.core import clock
from stream_app.core.errors import SetupError, UnavailableError
from stream_app.core.events import Rated
from stream_app.library.publishing import publish
from stream_app.storage.log import Message
from stream_app.storage.redis.log import RedisLog
from stream_app.storage.redis.server import RedisServer
from tests.photos import photo
from tests.redis_server import Redis
from tests.rig import clustered
from tests.service import eventually, run
from tests.traffic import Traffic
from workers.setting import Setting

# A user who may run only the commands that Eyeful needs from Redis 6.2, whichever version is installed.
NO_WAITAOF = ["--user", "default", "on", "nopass", "~*", "+@read", "+@write", "+@scripting", "+@transaction"]
NO_WAITAOF += ["+ping", "+info", "+config"]


def test_query_workers_share_writes_sessions_and_thumbnails(on_redis):
    on_redis.start("learn", encoder="classic")
    one, two = (on_redis.start("query", encoder="classic") for _ in range(2))
    files = [("file", (f"{seed}.png", photo(seed))) for seed in range(8)]
    one.http.post("images", params={"wait": True}, files=files).raise_for_status()
    one.rate([("ann", "0.png", 5)])
    assert two.ratings("ann") == {"0.png": 5}
    assert two.get("status")["lag"] == 0

    session = one.post("sessions", image="0.png")["session"]
    assert len(two.post("selections", session=session, selected=["1.png"])["results"]) == 6
    assert len(one.post("selections", session=session, selected=["2.png"])["results"]) == 5
    assert two.get("codes")["codes"][0]["confidence"] == 2
    assert two.http.get("thumbnails", params={"id": "3.png"}).content[8:12] == b"WEBP"
    eventually(lambda: not any(on_redis.redis.client.xlen(f"{on_redis.namespace}:log:{part}") for part in (0, -1)))


@pytest.mark.faults
def test_a_full_backlog_answers_503_until_a_learner_comes(on_redis):
    query = on_redis.start("query", "--backlog", 2)
    query.rate([("ann", 0, 5), ("ann", 1, 5)], wait=False)
    refused = query.http.post("ratings", json={"ratings": [{"user": "bo", "image": 0, "rating": 1}]})
    assert (refused.status_code, refused.headers["retry-after"], query.get("status")["lag"]) == (503, "1", 2)
    on_redis.start("learn")
    assert query.settle("lag")["pending"] == 2


@pytest.mark.faults
def test_a_standby_takes_over_from_a_learner_killed_mid_batch(on_redis):
    first, query = on_redis.start("learn"), on_redis.start("query")
    first.prints("now the active one")
    second = on_redis.start("learn")
    second.prints("stands by")
    with Traffic(query) as traffic:
        first.kill()
        second.prints("now the active one")
        traffic.flows()


@pytest.mark.faults
def test_a_frozen_learner_that_wakes_after_its_successor_changes_nothing(on_redis):
    first, query = on_redis.start("learn"), on_redis.start("query")
    with Traffic(query) as traffic:
        second = on_redis.start("learn")
        first.process.send_signal(signal.SIGSTOP)
        second.prints("now the active one")
        traffic.flows()
        first.process.send_signal(signal.SIGCONT)
        first.prints("lost its lease")
        traffic.flows()


@pytest.mark.faults
def test_a_restart_of_redis_loses_nothing_and_readiness_shows_it(on_redis):
    service = on_redis.start("serve")
    with Traffic(service) as traffic:
        on_redis.redis.kill()
        eventually(lambda: traffic.refusals)
        assert [httpx.get(f"{service.url}/{route}").status_code for route in ("livez", "readyz")] == [204, 503]
        on_redis.redis.start()
        traffic.flows()
    eventually(lambda: httpx.get(f"{service.url}/readyz").is_success)


@pytest.mark.faults
def test_workers_go_back_with_a_redis_that_has_lost_its_last_writes(on_redis):
    service, files = on_redis.start("serve"), on_redis.folder / "appendonlydir"
    service.add(clustered(1, 5))
    service.settle()
    shutil.copytree(files, on_redis.folder / "backup")
    service.post("images", images=[{"id": "lost", "vector": clustered(1, 1)[0].tolist()}])
    service.rate([("ann", "lost", 5), ("ann", 0, 4)])
    on_redis.redis.kill()
    shutil.copytree(on_redis.folder / "backup", files, dirs_exist_ok=True)
    on_redis.redis.start()

    eventually(lambda: service.http.get("status").is_success)
    service.post("images", images=[{"id": "new", "vector": clustered(1, 1, seed=1)[0].tolist()}])
    service.rate([("ann", 1, 2)])
    assert [image["id"] for image in service.pages("images")] == [*"01234", "new"]
    assert service.post("scores", user="ann", images=["lost"])["scores"][0]["score"] is None
    assert service.ratings("ann") == {"1": 2}
    assert service.settle()["ratings"] == 1


@pytest.mark.faults
def test_a_full_redis_refuses_writes_and_recovers(on_redis):
    service = on_redis.start("serve")
    with Traffic(service) as traffic:
        on_redis.redis.client.config_set("maxmemory", 1)
        eventually(lambda: traffic.refusals)
        assert service.post("scores", user="user 1", images=[0])["scores"][0]["score"]
        on_redis.redis.client.config_set("maxmemory", 0)
        traffic.flows()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        (["--appendonly", "no"], "set `appendonly yes`, or pass --disposable"),
        (["--maxmemory-policy", "allkeys-lru"], "set `maxmemory-policy noeviction`, or pass --disposable"),
        (["--appendfsync", "no"], "set `appendfsync always` and `no-appendfsync-on-rewrite no`, or pass --disposable"),
        (["--appendfsync", "everysec", *NO_WAITAOF], "set `appendfsync always`"),
        (["--no-appendfsync-on-rewrite", "yes", *NO_WAITAOF], "`no-appendfsync-on-rewrite no`"),
        ([*NO_WAITAOF, "-config"], "allow CONFIG GET or use Redis 7.2 or later"),
        (["--requirepass", "right"], "check --redis"),
    ],
)
def test_a_redis_that_would_lose_data_or_is_locked_is_refused(tmp_path, settings, remedy):
    with Redis(tmp_path, *settings) as server:
        url = server.url.replace("//", "//:s3cret@") if "right" in settings else server.url
        result = run("learn", "--data", tmp_path, "--redis", url)
    assert result.returncode == 1
    assert remedy in result.stderr
    assert "s3cret" not in result.stderr


def test_a_write_is_acknowledged_only_once_redis_has_synced_it(tmp_path):
    with Redis(tmp_path, "--appendfsync", "everysec") as server:
        try:
            log = RedisLog(RedisServer.connect(server.url, "test"))
        except SetupError as error:
            pytest.skip(str(error))
        with closing(log), server.client.client() as other:
            other.set("earlier", 1)
            assert log.append([Message(0, b"first", 1)]) == {0: 1}
            assert other.execute_command("WAITAOF", 1, 0, 1)[0] == 1


@pytest.mark.faults
def test_a_redis_that_stops_syncing_gets_no_write_acknowledged(on_redis, monkeypatch):
    monkeypatch.setattr("stream_app.storage.redis.sync.LONGEST_WAIT", 1)
    with closing(RedisLog(RedisServer.connect(on_redis.redis.url, "test"))) as log:
        assert log.append([Message(0, b"first", 1)]) == {0: 1}
        on_redis.redis.client.config_set("appendfsync", "no")
        with pytest.raises(UnavailableError, match="set `appendfsync always`"):
            log.append([Message(0, b"second", 1)])


@pytest.mark.parametrize("reason", [{"disposable": True}, {"holds_log": False}])
def test_a_redis_that_is_disposable_or_only_the_store_need_not_sync(on_redis, reason):
    on_redis.redis.client.config_set("appendfsync", "no")
    with closing(RedisServer.connect(on_redis.redis.url, "test", **reason)) as server:
        assert server.sync is None


@pytest.mark.parametrize(("lost", "kept"), [(["ends", "0", "-1"], {}), (["ends"], {"1": 4}), (["0"], {})])
@pytest.mark.faults
def test_a_log_that_has_lost_keys_goes_on_from_the_store(on_redis, lost, kept):
    first = on_redis.start("serve")
    first.add(clustered(1, 5))
    first.rate([("ann", 0, 5)])
    first.process.terminate()
    first.process.wait()
    setting = Setting(data=first.data, redis=on_redis.redis.url, namespace=on_redis.namespace)
    with setting.open() as backends:
        publish(backends.library(None, None), [Rated(user="ann", image="1", rating=4, time=clock.stamp())])
    on_redis.redis.client.delete(*(f"{on_redis.namespace}:log:{key}" for key in lost))

    service = on_redis.start("serve")
    assert "not yet learned may be lost" in service.output()
    service.settle("lag")
    service.rate([("ann", 2, 3)])
    assert service.ratings("ann") == {"0": 5, "2": 3} | kept


def test_a_disposable_library_runs_on_a_redis_that_keeps_nothing(on_redis):
    on_redis.redis.client.config_set("appendonly", "no")
    assert on_redis.start("serve", "--disposable").get("status")["images"] == 0


def test_workers_do_not_run_apart_without_redis(tmp_path):
    assert "need --redis" in run("learn", "--data", tmp_path).stderr
