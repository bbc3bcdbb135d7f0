"""A library on a real Redis Cluster, and on a Redis that has only its replica to keep it."""

import time

import pytest

from tests.deployment import Deployment
from tests.kafka.cluster import shared
from tests.redis_cluster import Cluster
from tests.redis_server import Redis
from tests.rig import clustered
from tests.service import Service, eventually, ok, run
from tests.traffic import Traffic

pytestmark = pytest.mark.faults


@pytest.fixture
def sharded(tmp_path):
    with Deployment(tmp_path, server=Cluster) as deployment:
        yield deployment


def keys_of(cluster, pattern):
    return [node.client.keys(pattern) for node in cluster.primaries()]


@pytest.mark.parametrize("log", ["redis", "kafka"])
def test_ratings_spread_over_the_shards_and_every_kind_of_row_finds_its_home(sharded, tmp_path, log):
    sharded.arguments += ["--kafka", shared().address] if log == "kafka" else []
    sharded.start("learn")
    service = sharded.start("query")
    service.http.post("holdout?wait=true", json={"share": 0.2}).raise_for_status()
    service.rate([(f"user {user}", image, 1 + (user + image) % 5) for user in range(120) for image in range(8)])
    service.add(clustered(2, 10))
    service.interact([(f"user {user}", 10 + user % 3, "purchase") for user in range(120)])
    service.post("selections", session=service.post("sessions", image=0, user="user 1")["session"], selected=[1])
    service.http.post("users/merges?wait=true", json={"user": "user 1", "into": "user 2"}).raise_for_status()
    service.delete("users", id="user 3")
    service.delete("ratings", user="user 4", image=0)
    status = service.settle()
    assert (status["users"], status["pending"], status["failing"]) == (118, 0, [])
    assert service.get("popular")["results"][0]["score"] > 30
    # A shard has two or three of the eight partitions, and a random secret deals the users out.
    assert all(8 < len(keys) < 75 for keys in keys_of(sharded.redis, "*:rows:ratings:*"))

    ok("export", tmp_path / "all.zip", "--url", service.url)
    ok("import", tmp_path / "all.zip", "--data", tmp_path / "copy" / "data")
    with Service(tmp_path / "copy") as copy:
        assert copy.settle()["ratings"] == status["ratings"]


@pytest.mark.parametrize("shard", ["*:rows:images", "*:7.*:log:ends"])
def test_nothing_acknowledged_is_lost_when_a_shard_fails_over(sharded, shard):
    with Traffic(sharded.start("serve")) as traffic:
        [key] = (key for keys in keys_of(sharded.redis, shard) for key in keys)
        sharded.redis.owner(key).kill()
        eventually(lambda: traffic.refusals)
        traffic.flows()


def test_slots_move_under_a_stream(sharded):
    sharded.start("learn")
    with Traffic(sharded.start("query")) as traffic:
        for pattern in "*:rows:images", "*:0.*:log:ends":
            [key] = (key for keys in keys_of(sharded.redis, pattern) for key in keys)
            sharded.redis.move(key, pause=lambda: time.sleep(0.3))
            traffic.flows()


def test_a_node_of_a_cluster_is_not_taken_for_one_server(sharded, tmp_path):
    assert "redis+cluster://" in run("learn", "--data", tmp_path, "--redis", sharded.redis.nodes[0].url).stderr


def test_a_redis_with_a_replica_and_no_file_acknowledges_only_what_the_replica_has(tmp_path, tmp_path_factory):
    hosted = "--appendonly", "no", "--maxmemory-policy", "volatile-lru"
    with (
        Deployment(tmp_path, server=lambda folder: Redis(folder, *hosted)) as deployment,
        Redis(tmp_path_factory.mktemp("replica"), *hosted) as replica,
    ):
        replica.follow(deployment.redis)
        service = deployment.start("serve")
        service.rate([("ann", 0, 5)])
        replica.kill()
        rating = {"ratings": [{"user": "ann", "image": 1, "rating": 1}]}
        assert service.http.post("ratings", json=rating).status_code == 503
