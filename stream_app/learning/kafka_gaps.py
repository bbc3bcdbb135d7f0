"""Whether Kafka still holds the events that the store has yet to learn, and how an operator goes on if not."""

import logging

from stream_app.core.errors import SetupError
from stream_app.learning.forwarder import Forwarder
from stream_app.learning.library.learner import LibraryLearner
from stream_app.learning.ratings.learner import RatingLearner
from stream_app.replica.follower import Replica
from stream_app.state.library import ACCEPT_LOSS, Library
from stream_app.state.tables.log import LAST_MESSAGES
from stream_app.storage.kafka.log import KafkaLog
from stream_app.storage.partitions import LIBRARY, is_public, public_partition

logger = logging.getLogger(__name__)


def check_for_gaps(library: Library, log: KafkaLog, partition: int) -> int:
    """Raises `SetupError` rather than let a learner pass over a gap. Returns the partition's last offset."""
    library.check_partitions(log.count(log.topics.ratings))
    fault, end = _fault(library, log, partition)
    if fault:
        topic, number = log.topics.place(partition)
        raise SetupError(f"partition {number} of the topic {topic} {fault}; {ACCEPT_LOSS}")
    return end


def accept_loss(replica: Replica, log: KafkaLog) -> None:
    """Moves each partition that has a gap to the oldest event that its topic still holds."""
    library = replica.library
    public = [public_partition(number) for number in range(log.count(log.topics.public))]
    for partition in LIBRARY, *library.rating_partitions, *public:
        if fault := _fault(library, log, partition)[0]:
            logger.warning("Going on, although partition %d of %s %s", *log.topics.place(partition)[::-1], fault)
            kind = Forwarder if is_public(partition) else RatingLearner
            learner = LibraryLearner(replica) if partition == LIBRARY else kind(replica, partition)
            learner.skip_to(log.start(partition))


def _fault(library: Library, log: KafkaLog, partition: int) -> tuple[str | None, int]:
    """The order of the reads keeps a learner that is at work elsewhere from looking like a fault."""
    start = log.start(partition)
    mark = LAST_MESSAGES.get(library.store, partition)
    offset = library.checkpoint(partition).offset
    end = log.ends().get(partition, 0)
    if offset < start and (offset or not is_public(partition)):
        return f"has lost {start - offset} messages that were never learned, as they expired", end
    if end < offset or (mark and mark.offset > start and not log.holds(partition, mark)):
        return "is not the one that was learned from, as it has been recreated or cut short", end
    return None, end
