"""The topics that Eyeful makes, those that it finds, and public topics that lose events. All on the real broker."""

from contextlib import closing

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ConfigResource,
    ResourcePatternType,
    ResourceType,
)

from stream_app.core.errors import SetupError, UnavailableError
from stream_app.storage.kafka.log import Brokers, KafkaLog
from stream_app.storage.log import Message
from stream_app.storage.partitions import LIBRARY
from tests.kafka.cluster import Kafka
from tests.rig import clustered
from tests.service import eventually, ok

NAMES = "ratings", "library", "events"


def open_log(deployment):
    return closing(KafkaLog(Brokers(deployment.kafka.split(",")), deployment.namespace))


def topic(deployment, name):
    return f"{deployment.namespace}.{name}"


def settings(deployment, name):
    [found] = deployment.cluster.admin.describe_configs([ConfigResource("topic", topic(deployment, name))]).values()
    return {name: entry.value for name, entry in found.result().items()}


def rate_in_public(deployment, partition, *users):
    producer = Producer({"bootstrap.servers": deployment.kafka, "log_level": 0})
    for user in users:
        event = f'{{"type": "rating", "user": "{user}", "image": "0", "rating": 5}}'
        producer.produce(topic(deployment, "events"), event, partition=partition)
    assert producer.flush(30) == 0


def stopped(learner):
    assert learner.process.wait(60) == 1
    return learner.output()


def test_new_topics_have_several_partitions_and_drop_nothing(on_kafka):
    with open_log(on_kafka):
        eventually(lambda: topic(on_kafka, "events") in on_kafka.cluster.topics())
    found = on_kafka.cluster.topics()
    assert [len(found[topic(on_kafka, name)].partitions) for name in NAMES] == [8, 1, 4]
    for name in NAMES:
        made = settings(on_kafka, name)
        assert int(made["retention.ms"]) > 50 * 365 * 24 * 3600 * 1000
        assert (made["retention.bytes"], made["cleanup.policy"], made["flush.messages"]) == ("-1", "delete", "1")


def test_a_topic_that_is_deleted_under_a_worker_is_not_made_by_the_broker(on_kafka):
    with open_log(on_kafka) as log:
        log.append([Message(LIBRARY, b"a", 1)])
        log.read(LIBRARY, 0, 1, timeout=5)
        on_kafka.cluster.delete(log.topics.library)
        with pytest.raises(UnavailableError, match="library does not exist"):
            eventually(lambda: log.end(LIBRARY) < 0)
        assert log.topics.library not in on_kafka.cluster.topics()


@pytest.mark.parametrize(
    ("name", "policy"), [("ratings", "compact"), ("library", "compact"), ("events", "compact,delete")]
)
def test_a_compacted_topic_is_refused(on_kafka, name, policy):
    on_kafka.cluster.create(topic(on_kafka, name), settings={"cleanup.policy": policy})
    with pytest.raises(SetupError, match=f"{name} is compacted.*cleanup.policy to delete"):
        open_log(on_kafka)


def test_only_old_learned_messages_are_deleted_and_only_from_topics_that_eyeful_made(on_kafka):
    on_kafka.cluster.create(topic(on_kafka, "ratings"), settings={"retention.ms": "-1"})
    with open_log(on_kafka) as log:
        assert log.partitions == 1
        log.append([Message(partition, b"a", 1) for partition in (LIBRARY, 0) for _ in range(5)])
        log.delete_learned(LIBRARY, through=3)
        assert log.start(LIBRARY) == 0
        for partition in LIBRARY, 0:
            log.delete_learned(partition, through=3, kept_for=-1)
        assert (log.start(LIBRARY), log.start(0)) == (3, 0)


@pytest.mark.faults
def test_an_account_that_may_only_read_and_write_is_told_what_to_ask_for(on_redis, caplog):
    authorizer = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
    }
    deployment = on_redis.with_kafka(Kafka(settings=authorizer))
    cluster = deployment.cluster

    def rule(kind, name, operation, permission):
        return AclBinding(kind, name, ResourcePatternType.LITERAL, "User:ANONYMOUS", "*", operation, permission)

    allow, deny = AclPermissionType.ALLOW, AclPermissionType.DENY
    rules = [
        rule(ResourceType.BROKER, "kafka-cluster", AclOperation.ALL, allow),
        rule(ResourceType.BROKER, "kafka-cluster", AclOperation.CREATE, deny),
        rule(ResourceType.TOPIC, "*", AclOperation.READ, allow),
        rule(ResourceType.TOPIC, "*", AclOperation.WRITE, allow),
    ]
    for name in NAMES:
        cluster.create(topic(deployment, name))
    # The broker is anonymous too, so it could not make this once the rules hold.
    cluster.create("__consumer_offsets", settings={"cleanup.policy": "compact"})
    for each in rules:
        cluster.admin.create_acls([each])[each].result()

    def is_warned():
        with open_log(deployment):
            return "allow this account DescribeConfigs" in caplog.text

    eventually(is_warned)
    service = deployment.start("serve")
    service.add(clustered(1, 2))
    service.rate([("ann", 0, 5)])
    assert service.ratings("ann") == {"0": 5}
    with pytest.raises(SetupError, match=r"other.ratings is missing .* may not create it; .* --partitions 8"):
        KafkaLog(Brokers([cluster.address]), "other")


@pytest.mark.faults
def test_a_public_topic_that_comes_back_with_fewer_partitions_can_be_left_behind(on_kafka, tmp_path):
    service = on_kafka.start("serve")
    rate_in_public(on_kafka, 3, "ann")
    eventually(lambda: service.ratings("ann"))
    service.kill()
    on_kafka.cluster.delete(topic(on_kafka, "events"))
    on_kafka.cluster.create(topic(on_kafka, "events"), partitions=2)

    query = on_kafka.start("query")
    ok("export", tmp_path / "before.csv", "--url", query.url)
    assert "ann" in (tmp_path / "before.csv").read_text()
    query.rate([("bo", 0, 4)], wait=False)
    assert "recreated with fewer partitions; start one learner with --accept-loss" in stopped(on_kafka.start("learn"))
    on_kafka.start("learn", "--accept-loss")
    rate_in_public(on_kafka, 0, "cy")
    eventually(lambda: query.ratings("bo") and query.ratings("cy"))


@pytest.mark.faults
def test_public_events_that_expire_are_a_loss_only_once_the_library_exists(on_kafka):
    events = topic(on_kafka, "events")
    on_kafka.cluster.create(events, partitions=2)
    rate_in_public(on_kafka, 0, "early", "ann")
    on_kafka.cluster.expire(events, 0, before=1)
    query = on_kafka.start("query")
    rate_in_public(on_kafka, 1, "lost", "gone", "bo")
    on_kafka.cluster.expire(events, 1, before=2)
    assert f"partition 1 of the topic {events} has lost 2 messages" in stopped(on_kafka.start("learn"))
    learner = on_kafka.start("learn", "--accept-loss")
    eventually(lambda: query.ratings("ann") and query.ratings("bo"))
    assert learner.output().count("Going on") == 1


@pytest.mark.faults
def test_three_brokers_give_three_replicas_and_a_leaderless_public_partition_holds_up_only_itself(on_redis):
    deployment = on_redis.with_kafka(Kafka(3, {"default.replication.factor": 1, "min.insync.replicas": 1}))
    cluster, events = deployment.cluster, topic(deployment, "events")
    cluster.create(events, partitions=3, replicas=1)
    service = deployment.start("serve")
    service.add(clustered(1, 2))
    assert f"{events} has one replica" in service.output()
    assert {len(each.replicas) for each in cluster.topics()[topic(deployment, "ratings")].partitions.values()} == {3}
    assert settings(deployment, "ratings")["min.insync.replicas"] == "2"

    def goes_on(service, user):
        ratings = [{"user": user, "image": 0, "rating": 5}]
        eventually(lambda: service.http.post("ratings", json={"ratings": ratings}).is_success)
        rate_in_public(deployment, 0, f"public {user}")
        eventually(lambda: service.ratings(user) and service.ratings(f"public {user}"))
        eventually(lambda: service.http.get(f"{service.url}/readyz").is_success)

    broker = cluster.leader(events, 1)
    cluster.kill(broker)
    service.prints(f"partition 1 of the topic {events} .* its events must wait")
    goes_on(service, "ann")
    service.kill()
    service = deployment.start("serve")
    goes_on(service, "bo")
    cluster.start(broker)
    rate_in_public(deployment, 1, "cy")
    eventually(lambda: service.ratings("cy"))


def test_a_setting_that_the_broker_refuses_is_left_out_and_a_short_retention_is_named(on_kafka, monkeypatch, caplog):
    wanted = {"cleanup.policy": "delete", "retention.ms": "3600000", "flush.messages": "forbidden"}
    monkeypatch.setattr("stream_app.storage.kafka.topics._new_settings", lambda _: wanted)
    for _ in range(2):
        with open_log(on_kafka):
            eventually(lambda: topic(on_kafka, "events") in on_kafka.cluster.topics())
    assert settings(on_kafka, "ratings")["retention.ms"] == "3600000"
    assert "these settings: flush.messages" in caplog.text
    assert "keeps events for 1.0 hours" in caplog.text
