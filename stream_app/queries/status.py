"""How far the learners have come."""

from collections.abc import Iterator
from datetime import datetime

from stream_app.core import clock
from stream_app.core.records import Record
from stream_app.ingest.publishing import Receipt, unlearned
from stream_app.replica.follower import Replica
from stream_app.state.library import Library
from stream_app.state.staging import Staging
from stream_app.state.tables.dead_letters import MAILBOX, Mailbox
from stream_app.state.tables.keys import ONLY
from stream_app.state.tables.model import COVERAGE, ERRORS, Coverage, Errors
from stream_app.state.tables.ratings import TALLIES, Tally
from stream_app.storage.partitions import LIBRARY

PASSED_ON = 2  # A public event goes to its user's partition, and from there to the account that they have merged into.


class Accuracy(Record, frozen=True):
    """`rmse` is over the newest of the `tested` ratings, each predicted before it was learned. `drifts` counts
    the times that the error has risen by more than chance.
    """

    rmse: float | None
    tested: int
    drifts: int
    last_drift: datetime | None


class Progress(Record, frozen=True, kw_only=True):
    images: int
    users: int
    ratings: int
    codes: int
    pending: int
    dead_letters: int
    events: int
    lag: int
    fitting: int
    error: Accuracy


def progress(replica: Replica) -> Progress:
    """Reads each stage after the one that feeds it, so that work in flight is never missed."""
    library = replica.library
    lag = Staging(library.store).unapplied() + unlearned(library)
    replica.refresh()
    summary, tallies = replica.summary, _tallies(library)
    lag += (
        replica.stalled + bool(summary.awakened) + sum(_has_yet_to_follow(tally, summary.arrived) for tally in tallies)
    )

    checkpoints = library.store.checkpoints()
    fitted = (COVERAGE.get(library.store, ONLY) or Coverage()).fitted
    due = {p: checkpoints[p].commits for p in library.rating_partitions if p in checkpoints}
    due[LIBRARY] = summary.revised
    unfitted = sum(fitted.get(partition, 0) < commits for partition, commits in due.items())
    return Progress(
        images=replica.catalog.count,
        users=sum(tally.users for tally in tallies),
        ratings=sum(tally.ratings for tally in tallies),
        codes=len(replica.codes),
        pending=sum(tally.pending for tally in tallies),
        dead_letters=(MAILBOX.get(library.store, ONLY) or Mailbox()).letters,
        events=summary.events + sum(tally.events for tally in tallies),
        lag=lag,
        fitting=lag + unfitted + sum(max(0, tally.owed) for tally in tallies),
        error=_accuracy(library),
    )


def is_busy(library: Library) -> bool:
    """Whether a learner has events to learn, or is part of the way through a round of revisits."""
    return unlearned(library) > 0 or any(tally.cursor and tally.owed > 0 for tally in _tallies(library))


def until_learned(replica: Replica, receipt: Receipt) -> Iterator[bool]:
    """Yields for as long as the events are not learned and visible here. The caller sleeps in between."""
    library = replica.library
    for partition, offset in receipt.items():
        while library.checkpoint(partition).offset < offset:
            yield True
    replica.catch_up()
    if LIBRARY in receipt:
        seen = replica.summary.awakened
        while seen and replica.summary.awakened == seen:
            yield True
            replica.catch_up()
        arrived = replica.summary.arrived
        while any(_has_yet_to_follow(tally, arrived) for tally in _tallies(library)):
            yield True


def until_at_rest(replica: Replica) -> Iterator[bool]:
    """As `until_learned`, for all that has been accepted so far and for what the learners pass on from it."""
    library = replica.library
    while Staging(library.store).unapplied():
        yield True
    for _ in range(1 + PASSED_ON):
        yield from until_learned(replica, library.log.ends())


def _accuracy(library: Library) -> Accuracy:
    errors = ERRORS.get(library.store, ONLY) or Errors()
    rmse = None if errors.rmse is None else errors.rmse * library.settings.scale.step
    return Accuracy(rmse, errors.tested, errors.drifts, clock.to_datetime(errors.drifted) if errors.drifted else None)


def _tallies(library: Library) -> list[Tally]:
    return list(TALLIES.read(library.store, library.rating_partitions).values())


def _has_yet_to_follow(tally: Tally, arrived: int) -> bool:
    return tally.pending > 0 and tally.followed < arrived
