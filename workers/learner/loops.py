"""The loops that feed the learners from the log and run the M step."""

import concurrent.futures
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from stream_app.catalog.replica import SMALL, Replica
from stream_app.catalog.uploads import UploadFolder
from stream_app.core.errors import WentBackError
from stream_app.feed.learner import FeedLearner
from stream_app.learners.base import Learner
from stream_app.learners.forwarder import Forwarder
from stream_app.learners.library import LibraryLearner
from stream_app.learners.ratings import RatingLearner
from stream_app.learners.status import is_busy
from stream_app.library.library import Library
from stream_app.library.publishing import publish, recently_unlearned
from stream_app.storage.log import Entry
from stream_app.storage.partitions import LIBRARY, is_public, is_rating, public_number
from stream_app.taste.m_step import MStep
from stream_app.users.expiry import Expiry
from stream_app.users.tables import TOTALS
from workers.learner.pacing import Load, Pace
from workers.runtime.heap import shrink
from workers.runtime.priority import background, give_way, is_streaming, note_stream, urgent
from workers.runtime.supervisor import Loop, StopToken

BATCH = 30_000
POLL = 0.05
# A commit takes a millisecond however small it is. So under a stream they are this far apart, unless someone waits.
GATHER = 0.03  # for each rating partition, as one process may have them all
LONGEST_GATHER = 0.15
FEED_GATHER = 0.25
BULK_GATHER = 3.0
TRIM = 0.5  # seconds between trims of the log, each of which is a write to sync
CLOCK_SETTLES = 300  # seconds after a start, in which a machine's clock may still be wrong

Read = Callable[[int, int, int, float], list[Entry]]
"""A source of a partition's entries, with the signature of `Log.read`."""


def partition_loops(replica: Replica, partition: int, read: Read) -> dict[str, Loop]:
    """The loops that the owner of a partition runs, by name."""
    if partition == LIBRARY:
        learning = partial(_consume, partial(LibraryLearner, replica), read)
        return {
            "library learner": learning,
            "M step": partial(_fit, replica),
            "feed learner": partial(_learn_feed, replica),
        }
    if is_public(partition):
        forwarding = partial(_consume, partial(Forwarder, replica, partition), read)
        return {f"forwarder {public_number(partition)}": forwarding}
    return {f"rating learner {partition}": partial(_consume, partial(RatingLearner, replica, partition), read)}


def learning_loops(replica: Replica) -> dict[str, Loop]:
    """The loops of a process that owns every partition, by name."""
    library = replica.library
    each = (partition_loops(replica, p, library.log.read) for p in (LIBRARY, *library.rating_partitions))
    return {name: loop for loops in each for name, loop in loops.items()}


def maintain_replica(replica: Replica, stop: StopToken) -> None:
    """The loop that keeps a process's replica current. It saves a snapshot when images pause in arriving."""
    edition = -1

    def is_interrupted() -> bool:
        give_way()
        return stop.is_set()

    while stop.running():
        replica.catch_up()
        with background(replica.lock):
            replica.tend(is_interrupted, saving=edition == replica.summary.edition or stop.rounds % 600 == 0)
        edition = replica.summary.edition
        stop.wait(1)


def index_texts(replica: Replica, stop: StopToken) -> None:
    """The loop that indexes a large library's words before a search needs them. A small one's take a moment."""
    while stop.running():
        replica.texts.is_tended = len(replica.catalog) >= SMALL
        start = time.monotonic()
        if replica.texts.is_tended:
            replica.texts.follow(stop.is_set)
        stop.wait(min(2, 0.1 + 5 * (time.monotonic() - start)))


def follow_model(replica: Replica, stop: StopToken) -> None:
    """The loop that loads the models of an M step in another process, and its images before a request has to."""
    while stop.running():
        signal = replica.learned.next
        with background(replica.lock):
            replica.follow_model()
        stop.wait(POLL)
        concurrent.futures.wait([signal], timeout=0.5)


def expire(library: Library, expiry: Expiry, stop: StopToken) -> None:
    """The loop that erases inactive users. Any number of processes may run it."""
    interval = min(max(expiry.seconds / 10, 0.5), 3600)
    next_sweep = time.monotonic() + min(interval, CLOCK_SETTLES)
    while stop.running():
        expiry.watch_the_clock()
        if time.monotonic() >= next_sweep:
            due = expiry.due(library)
            if due:
                publish(library, due)
            next_sweep = time.monotonic() + interval
        stop.wait(0.5)


def remove_discarded(uploads: UploadFolder, stop: StopToken) -> None:
    """The loop that deletes the uploads which no image uses any more. Every query worker runs it."""
    while stop.running():
        uploads.remove_discarded()
        stop.wait(1)


def _consume(make: Callable[[], Learner], read: Read, stop: StopToken) -> None:
    learner = make()
    library = learner.library
    partition = learner.partition
    trimmed = 0
    next_trim = 0.0
    entries: list[Entry] = []
    busy = False
    gather = min(GATHER * library.settings.partitions, LONGEST_GATHER) if is_rating(partition) else GATHER
    waiters = learner.replica.waiters
    while stop.running():
        is_awaited = partial(waiters.any_beyond, partition, learner.checkpoint.offset)
        with background(learner.replica.lock, is_awaited):
            if entries or busy:
                give_way()  # A pause after the read would leave out the events of someone who then waits for them.
            entries = read(partition, learner.checkpoint.offset, BATCH, 0 if busy else POLL)
            _check_epoch(learner.replica, learner.checkpoint.epoch)
            start = time.monotonic()
            with urgent() if is_awaited() else nullcontext():
                learner.learn(entries)
            busy = not entries and learner.idle()
        if entries or busy:
            learner.replica.learned.send()
        if learner.checkpoint.offset > trimmed and time.monotonic() >= next_trim:
            next_trim = time.monotonic() + TRIM
            # Only what the store has committed may be trimmed, whatever this learner believes.
            trimmed = library.checkpoint(partition).offset
            library.log.trim(partition, trimmed)
        if len(entries) > 1:
            note_stream()
            waiters.sleep(start + gather - time.monotonic(), partition, learner.checkpoint.offset)


def _fit(replica: Replica, stop: StopToken) -> None:
    m_step = MStep(replica)
    pace = Pace()
    library = replica.library
    epoch = library.store.epoch
    while stop.running():
        _check_epoch(replica, epoch)
        totals = TOTALS.read(library.store, library.rating_partitions).values()
        events, ratings = sum(each.events for each in totals), sum(each.ratings for each in totals)
        start = time.thread_time()
        load = Load(events, ratings, replica.summary.revised, is_busy(library))
        if pace.allows(load, time.monotonic()):
            with replica.slow_work, background(replica.lock, is_slow=True):
                has_fitted = m_step.step()
            pace.note_step(time.thread_time() - start if has_fitted else None)
            if has_fitted and not is_streaming():
                shrink()
        stop.wait(POLL)


def _learn_feed(replica: Replica, stop: StopToken) -> None:
    learner = FeedLearner(replica)
    epoch = replica.library.store.epoch
    next_training = next_likes = 0.0
    while stop.running():
        _check_epoch(replica, epoch)
        # Behind a bulk load, likes gather for longer: the more a commit has, the more of them share a row.
        if recently_unlearned(replica.library) > BATCH and time.monotonic() < next_likes:
            stop.wait(FEED_GATHER)
            continue
        next_likes = time.monotonic() + BULK_GATHER
        with background(replica.lock):
            learned = learner.learn_likes()
        start = time.monotonic()
        # Likes come first: for as long as they go on, the ranker's training takes a tenth of one core.
        is_due = start >= next_training or not (learned or is_busy(replica.library))
        has_trained = False
        if is_due and not replica.slow_work.locked():
            with replica.slow_work, background(replica.lock):
                has_trained = learner.train()
        if has_trained:
            next_training = start + 10 * (time.monotonic() - start)
        else:
            stop.wait(FEED_GATHER if is_streaming() else POLL)  # Likes gather meanwhile, and share a commit.


def _check_epoch(replica: Replica, epoch: int) -> None:
    if replica.library.store.epoch != epoch:
        raise WentBackError
