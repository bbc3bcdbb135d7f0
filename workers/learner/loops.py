"""The loops that feed the learners from the log and run the M step."""

import time
from collections.abc import Callable
from functools import partial

from stream_app.core.errors import UnavailableError
from stream_app.ingest.publishing import publish
from stream_app.ingest.upload_folder import UploadFolder
from stream_app.learning.forwarder import Forwarder
from stream_app.learning.learner import Learner
from stream_app.learning.library.learner import LibraryLearner
from stream_app.learning.m_step import MStep
from stream_app.learning.ratings.expiry import Expiry
from stream_app.learning.ratings.learner import RatingLearner
from stream_app.queries.status import is_busy
from stream_app.replica.follower import Replica
from stream_app.state.library import Library
from stream_app.storage.log import Entry
from stream_app.storage.partitions import LIBRARY, is_public, public_number
from workers.runtime.supervisor import Loop, StopToken

BATCH = 30_000
POLL = 0.05
CLOCK_SETTLES = 300  # seconds after a start, in which a machine's clock may still be wrong

Read = Callable[[int, int, int, float], list[Entry]]
"""As `Log.read`."""


def partition_loops(replica: Replica, partition: int, read: Read) -> dict[str, Loop]:
    """What the owner of a partition runs."""
    if partition == LIBRARY:
        learning = partial(_consume, partial(LibraryLearner, replica), read)
        return {"library learner": learning, "M step": partial(_fit, replica)}
    if is_public(partition):
        return {
            f"forwarder {public_number(partition)}": partial(_consume, partial(Forwarder, replica, partition), read)
        }
    return {f"rating learner {partition}": partial(_consume, partial(RatingLearner, replica, partition), read)}


def learning_loops(replica: Replica) -> dict[str, Loop]:
    """What a process that owns every partition runs."""
    library = replica.library
    each = (partition_loops(replica, p, library.log.read) for p in (LIBRARY, *library.rating_partitions))
    return {name: loop for loops in each for name, loop in loops.items()}


def tend(replica: Replica, stop: StopToken) -> None:
    """Every process runs this. A snapshot waits for a pause in the arrival of images."""
    edition = -1
    while stop.running():
        replica.catch_up()
        replica.tend(stop.is_set, saving=edition == replica.summary.edition or stop.rounds % 600 == 0)
        edition = replica.summary.edition
        stop.wait(1)


def expire(library: Library, expiry: Expiry, stop: StopToken) -> None:
    """The loop that erases idle users. Any number of processes may run it."""
    interval = min(max(expiry.seconds / 10, 0.5), 3600)
    next_sweep = time.monotonic() + min(interval, CLOCK_SETTLES)
    while stop.running():
        expiry.watch_the_clock()
        if time.monotonic() >= next_sweep:
            if due := expiry.due(library.store):
                publish(library, due)
            next_sweep = time.monotonic() + interval
        stop.wait(0.5)


def remove_discarded(uploads: UploadFolder, stop: StopToken) -> None:
    """Every query worker runs this."""
    while stop.running():
        uploads.remove_discarded()
        stop.wait(1)


def _consume(make: Callable[[], Learner], read: Read, stop: StopToken) -> None:
    learner = make()
    library, partition, trimmed, busy = learner.library, learner.partition, 0, False
    epoch = library.store.epoch
    while stop.running():
        entries = read(partition, learner.checkpoint.offset, BATCH, 0 if busy else POLL)
        _check_epoch(learner.replica, epoch)
        learner.learn(entries)
        busy = not entries and learner.idle()
        if learner.checkpoint.offset - trimmed >= (BATCH if entries else 1):
            # The store's word, not this learner's, says what may be forgotten.
            library.log.trim(partition, trimmed := library.checkpoint(partition).offset)


def _fit(replica: Replica, stop: StopToken) -> None:
    m_step, epoch = MStep(replica), replica.library.store.epoch
    log = replica.library.log
    while stop.running():
        start = time.monotonic()
        _check_epoch(replica, epoch)
        if m_step.step():
            # E steps come first: for as long as they go on, M steps take a tenth of one core.
            rested, ends = start + 10 * (time.monotonic() - start), None
            while time.monotonic() < rested and (ends != (ends := log.ends()) or is_busy(replica.library)):
                if stop.wait(POLL):
                    return
        else:
            stop.wait(POLL)


def _check_epoch(replica: Replica, epoch: int) -> None:
    if replica.library.store.epoch != epoch:
        raise UnavailableError("the store has restarted, and may have lost its last commits")
