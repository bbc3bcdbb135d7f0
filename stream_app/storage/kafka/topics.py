"""A library's topics: their names, the settings that they are made with, and the check of those that exist."""

import logging
from functools import partial
from typing import Any

import aiokafka.client
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    IncompatibleBrokerVersion,
    InvalidConfigurationError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)
from aiokafka.protocol.metadata import MetadataRequest

from stream_app.core.errors import SetupError
from stream_app.storage.partitions import LIBRARY, is_public, public_number, public_partition

RATING_PARTITIONS = 8
PUBLIC_PARTITIONS = 4
MOST_REPLICAS = 3
# A century, so that the broker drops nothing. Unlike -1, which an operator may choose in order to keep everything,
# it tells that Eyeful is to delete what it has learned.
UNTIL_LEARNED = str(100 * 365 * 24 * 3600 * 1000)
SHORT_RETENTION = 3 * 24 * 3600 * 1000  # A learner may be down for a long weekend.

logger = logging.getLogger(__name__)

# aiokafka, and so Faust, has a broker make any topic that it asks about, and has no setting against that.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)


class TopicNames:
    """A library's Kafka topics, and the place of each partition in them.

    The library partition is the first of its topic.
    """

    def __init__(self, namespace: str) -> None:
        self.all = self.ratings, self.library, self.public = [
            f"{namespace}.{name}" for name in ("ratings", "library", "events")
        ]

    def place(self, partition: int) -> TopicPartition:
        if is_public(partition):
            return TopicPartition(self.public, public_number(partition))
        return TopicPartition(self.library, 0) if partition == LIBRARY else TopicPartition(self.ratings, partition)

    def partition(self, topic: str, number: int) -> int | None:
        if topic == self.library:
            return None if number else LIBRARY
        return public_partition(number) if topic == self.public else number

    def describe(self, partition: int) -> str:
        """The partition, in words for a message."""
        topic, number = self.place(partition)
        return f"partition {number} of the topic {topic}"


async def prepare_topics(admin: Any, names: TopicNames, rating_partitions: int) -> None:
    """Makes the topics that are missing, and checks the others."""
    replicas = min(len((await admin.describe_cluster())["brokers"]), MOST_REPLICAS)
    # All are listed, since the admin client has the broker make a topic that it asks about by name.
    existing = {each["topic"]: each["partitions"] for each in await admin.describe_topics()}
    wanted = {names.ratings: rating_partitions, names.library: 1, names.public: PUBLIC_PARTITIONS}
    for topic, partitions in wanted.items():
        if topic in existing:
            _check_replicas(topic, existing[topic], replicas)
            await _check_settings(admin, topic)
        else:
            await _create(admin, topic, partitions, replicas)


async def settings_of(admin: Any, topic: str) -> dict[str, str] | None:
    """The topic's settings, unless this account may not read them or the broker does not tell them."""
    try:
        [answer] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    except IncompatibleBrokerVersion:
        return None
    [(code, message, _, _, entries)] = answer.resources
    if code == TopicAuthorizationFailedError.errno:
        return None
    if code:
        raise for_code(code)(message)
    return {name: value for name, value, *_ in entries}


def _new_settings(replicas: int) -> dict[str, str]:
    settings = {
        "cleanup.policy": "delete",
        "retention.ms": UNTIL_LEARNED,
        "retention.bytes": "-1",
        "min.insync.replicas": str(max(1, replicas - 1)),
        "unclean.leader.election.enable": "false",
    }
    if replicas < MOST_REPLICAS:  # A write may then be acknowledged with one copy, which must survive a power cut.
        settings["flush.messages"] = "1"
    return settings


async def _allowed(admin: Any, name: str, partitions: int, replicas: int) -> dict[str, str]:
    """Those of a new topic's settings that the cluster's policy allows. None of them is essential."""

    async def allows(settings: dict[str, str]) -> bool:
        answer = await admin.create_topics(
            [NewTopic(name, partitions, replicas, topic_configs=settings)], validate_only=True
        )
        return answer.topic_errors[0][1] not in (PolicyViolationError.errno, InvalidConfigurationError.errno)

    wanted = _new_settings(replicas)
    if await allows(wanted):
        return wanted
    allowed = {setting: value for setting, value in wanted.items() if await allows({setting: value})}
    logger.warning(
        "Kafka forbids the topic %s these settings: %s", name, ", ".join(sorted(wanted.keys() - allowed.keys()))
    )
    return allowed


async def _create(admin: Any, name: str, partitions: int, replicas: int) -> None:
    settings = await _allowed(admin, name, partitions, replicas)
    topic = NewTopic(name, partitions, replicas, topic_configs=settings)
    [(_, code, message)] = (await admin.create_topics([topic])).topic_errors
    if not code:
        if "retention.ms" not in settings:
            logger.warning(
                "The topic %s keeps events only for the broker's usual time; no learner may stop for longer", name
            )
        logger.info(
            "Made the topic %s (partitions: %d, replicas: %d)",
            topic.name,
            topic.num_partitions,
            topic.replication_factor,
        )
        return
    if code == TopicAlreadyExistsError.errno:  # Another worker has just made it.
        return
    if for_code(code).retriable:
        raise for_code(code)(message)
    if code == TopicAuthorizationFailedError.errno:
        cause = "is missing or hidden from this account, which may not create it"
    else:
        cause = f"is missing, and Kafka will not create it ({message})"
    raise SetupError(
        f"the topic {topic.name} {cause}; have it made with --partitions {topic.num_partitions} and "
        "cleanup.policy=delete, and let this account read and write it"
    )


def _check_replicas(topic: str, partitions: list[dict[str, Any]], possible: int) -> None:
    replicas = min((len(each["replicas"]) for each in partitions), default=possible)
    if replicas == 1 < possible:
        logger.warning(
            "The topic %s has one replica, so its events are lost with one broker; "
            "add replicas with kafka-reassign-partitions.sh",
            topic,
        )


async def _check_settings(admin: Any, topic: str) -> None:
    settings = await settings_of(admin, topic)
    if settings is None:
        logger.warning(
            "The settings of the topic %s cannot be read; allow this account DescribeConfigs on it, "
            "or see to it yourself that the topic is not compacted",
            topic,
        )
    elif "compact" in settings.get("cleanup.policy", ""):
        raise SetupError(
            f"the topic {topic} is compacted, so Kafka may drop events that are not yet learned; "
            "set its cleanup.policy to delete"
        )
    elif 0 <= int(settings.get("retention.ms", -1)) < SHORT_RETENTION:
        logger.warning(
            "The topic %s keeps events for %.1f hours, and loses those not learned by then; raise its retention.ms",
            topic,
            int(settings["retention.ms"]) / 3_600_000,
        )
    if settings and settings.get("unclean.leader.election.enable") == "true":
        logger.warning(
            "The topic %s can lose acknowledged events when a broker fails; "
            "set its unclean.leader.election.enable to false",
            topic,
        )
