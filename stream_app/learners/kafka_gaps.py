"""Whether Kafka still holds the events that the store has yet to learn, and how an operator goes on if not."""

import logging
from contextlib import suppress

from stream_app.catalog.replica import Replica
from stream_app.core.errors import FencedError, SetupError, UnavailableError
from stream_app.learners.forwarder import Forwarder
from stream_app.learners.library import LibraryLearner
from stream_app.learners.ratings import RatingLearner
from stream_app.library.library import ACCEPT_LOSS, Library
from stream_app.library.tables import LAST_MESSAGES, ONLY, SETTINGS
from stream_app.library.transaction import Transaction
from stream_app.storage.kafka.log import KafkaLog
from stream_app.storage.kafka.offsets import PartitionAwayError
from stream_app.storage.log import Entry
from stream_app.storage.partitions import LIBRARY, is_public, public_number, public_partition
from stream_app.storage.store import Checkpoint, Store

VANISHED = "is gone, as the topic has been recreated with fewer partitions"

logger = logging.getLogger(__name__)


def begin_public_topic(store: Store, log: KafkaLog) -> None:
    """Starts a library that is about to be made at the oldest public events, so that any later expiry is a gap."""
    # Read before the settings, so that the learner of a library that a rival makes in between fences these commits.
    checkpoints = store.checkpoints()
    if SETTINGS.get(store, ONLY):
        return
    for partition in _public_partitions(log):
        with suppress(FencedError, UnavailableError):  # At worst, its learner reports a loss where there was none.
            if start := log.start(partition):
                Transaction(store, partition, checkpoints.get(partition, Checkpoint())).commit(Entry(start, b""))


def check_for_gaps(library: Library, log: KafkaLog, partition: int) -> int:
    """Raises `SetupError` rather than let a learner pass over a gap. Returns the partition's last offset."""
    library.check_partitions(log.count(log.topics.ratings))
    # A partition that is gone has no learner, so that of the first public partition looks for such.
    if partition == public_partition(0) and (vanished := _vanished(library, log)):
        raise SetupError(f"{log.topics.describe(vanished[0])} {VANISHED}; {ACCEPT_LOSS}")
    fault, end = _fault(library, log, partition)
    if fault:
        raise SetupError(f"{log.topics.describe(partition)} {fault}; {ACCEPT_LOSS}")
    return end


def accept_loss(replica: Replica, log: KafkaLog) -> None:
    """Moves each partition that has a gap to the oldest event that its topic still holds."""
    library = replica.library
    for partition in _vanished(library, log):
        logger.warning("Going on, although %s %s", log.topics.describe(partition), VANISHED)
        Forwarder(replica, partition).skip_to(0)
    for partition in *library.own_partitions, *_public_partitions(log):
        try:
            fault, _ = _fault(library, log, partition)
        except PartitionAwayError:
            if is_public(partition):
                continue
            raise
        if fault:
            logger.warning("Going on, although %s %s", log.topics.describe(partition), fault)
            kind = Forwarder if is_public(partition) else RatingLearner
            learner = LibraryLearner(replica) if partition == LIBRARY else kind(replica, partition)
            learner.skip_to(log.start(partition))


def _public_partitions(log: KafkaLog) -> list[int]:
    return [public_partition(number) for number in range(log.count(log.topics.public))]


def _vanished(library: Library, log: KafkaLog) -> list[int]:
    """The public partitions that were learned from, and that the topic no longer has."""
    learned = [partition for partition, offset in library.learned().items() if offset and is_public(partition)]
    needed = max(map(public_number, learned), default=0) + 1
    # A partition that has just been added may be known to another learner first.
    count = log.count(log.topics.public, fresh=log.count(log.topics.public) < needed)
    return [partition for partition in learned if public_number(partition) >= count]


def _fault(library: Library, log: KafkaLog, partition: int) -> tuple[str | None, int]:
    """The order of the reads keeps a learner that is at work elsewhere from looking like a fault."""
    start = log.start(partition)
    mark = LAST_MESSAGES.get(library.store, partition)
    offset = library.checkpoint(partition).offset
    end = log.end(partition)
    if offset < start:
        return f"has lost {start - offset} messages that were never learned, as they expired", end
    if end < offset or (mark and mark.offset > start and not log.holds(partition, mark)):
        return "is not the one that was learned from, as it has been recreated or cut short", end
    return None, end
