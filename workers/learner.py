"""The loops that feed the learners from the log and run the M step."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from stream_app.errors import EyefulError
from stream_app.learning.fitting import Fitter
from stream_app.learning.library import LibraryLearner
from stream_app.learning.partition import Learner
from stream_app.learning.ratings import RatingLearner
from stream_app.publishing import unlearned
from stream_app.replica import Replica

BATCH = 10_000
POLL = 0.05
RETRY = 1.0

Loop = Callable[[threading.Event], None]
"""Works until the event is set."""

logger = logging.getLogger(__name__)


def learning_loops(replica: Replica) -> dict[str, Loop]:
    loops: dict[str, Loop] = {
        "library learner": partial(_consume, partial(LibraryLearner, replica)),
        "M step": partial(_fit, replica),
    }
    for partition in replica.library.rating_partitions:
        loops[f"rating learner {partition}"] = partial(_consume, partial(RatingLearner, replica, partition))
    return loops


@contextmanager
def running(loops: dict[str, Loop]) -> Iterator[None]:
    """Runs each loop on a thread, and starts it afresh whenever it fails."""
    stop = threading.Event()

    def persist(name: str, loop: Loop) -> None:
        while not stop.is_set():
            try:
                loop(stop)
            except Exception as error:
                expected = isinstance(error, EyefulError)
                logger.error("The %s failed, and starts again: %s", name, error, exc_info=not expected)
                stop.wait(RETRY)

    threads = [threading.Thread(target=persist, args=each, name=each[0], daemon=True) for each in loops.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _consume(make: Callable[[], Learner], stop: threading.Event) -> None:
    learner = make()
    log, trimmed, busy = learner.library.log, 0, False
    while not stop.is_set():
        entries = log.read(learner.partition, learner.checkpoint.offset, BATCH, timeout=0 if busy else POLL)
        learner.learn(entries)
        busy = not entries and learner.idle()
        if learner.checkpoint.offset - trimmed >= (BATCH if entries else 1):
            trimmed = learner.checkpoint.offset
            log.trim(learner.partition, trimmed)


def _fit(replica: Replica, stop: threading.Event) -> None:
    fitter = Fitter(replica)
    while not stop.is_set():
        start = time.monotonic()
        fitter.step()
        # Events come first: while any wait, M steps take a fifth of one core.
        stop.wait(POLL + (4 * (time.monotonic() - start) if unlearned(replica.library) else 0))
