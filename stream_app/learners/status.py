"""The learners' progress, and ways to wait for them."""

from collections.abc import Callable, Iterator
from datetime import datetime

from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.records import Record
from stream_app.feed.tables import FEED_PROGRESS, FeedProgress
from stream_app.library.library import Library
from stream_app.library.publishing import Receipt, recently_unlearned, unlearned
from stream_app.library.staging import Staging
from stream_app.library.tables import DEAD_LETTER_TOTALS, ONLY, DeadLetterTotals
from stream_app.storage.partitions import LIBRARY
from stream_app.taste.tables import COVERAGE, ERRORS, Coverage, Errors
from stream_app.users.tables import TOTALS, Totals

PASSED_ON = 3  # A public merge goes to the library partition, then to its user's, and their ratings to the account's.


class Accuracy(Record, frozen=True):
    """The error of recent predictions.

    `rmse` is over the newest of the `tested` ratings, each predicted before it was learned. `drifts` counts the times
    that the error has risen by more than chance.
    """

    rmse: float | None
    tested: int
    drifts: int
    last_drift: datetime | None


class Progress(Record, frozen=True, kw_only=True):
    """A library's counts, and the work that its learners have left."""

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


def progress(replica: Replica, backlog: Callable[[Library], int] = unlearned) -> Progress:
    """The library's progress. Each stage is read after the one before it, so that work in flight is never missed."""
    library = replica.library
    lag = Staging(library.store).unapplied() + backlog(library)
    replica.refresh()
    summary = replica.summary
    all_totals = _all_totals(library)
    if replica.stalled:
        lag += 1
    if summary.ids_with_late_picks:
        lag += 1
    lag += sum(_has_yet_to_follow(totals, summary.arrived) for totals in all_totals)

    checkpoints = library.store.checkpoints()
    coverage = COVERAGE.get(library.store, ONLY) or Coverage()
    due = {p: checkpoints[p].commits for p in library.rating_partitions if p in checkpoints}
    due[LIBRARY] = summary.revised
    unfitted = coverage.steps_left + sum(coverage.fitted.get(each, 0) < commits for each, commits in due.items())
    unloaded = (not replica.has_the_newest_model()) + replica.texts.is_behind
    revisits = sum(max(0, totals.revisit_budget) for totals in all_totals)
    if not (fitting := lag + unfitted + unloaded + revisits + feed_work(library)):
        replica.popularities.catch_up()
    return Progress(
        images=replica.catalog.count,
        users=sum(totals.users for totals in all_totals),
        ratings=sum(totals.ratings for totals in all_totals),
        codes=len(replica.codes),
        pending=sum(totals.pending for totals in all_totals),
        dead_letters=(DEAD_LETTER_TOTALS.get(library.store, ONLY) or DeadLetterTotals()).letters,
        events=summary.events + sum(totals.events for totals in all_totals),
        lag=lag,
        fitting=fitting,
        error=_accuracy(library),
    )


def is_busy(library: Library) -> bool:
    """Whether a learner has events to learn, or revisits that wait for no M step."""
    if recently_unlearned(library):
        return True
    fitted = (COVERAGE.get(library.store, ONLY) or Coverage()).fitted
    all_totals = TOTALS.read(library.store, library.rating_partitions).items()
    return any(own.revisit_budget > 0 and fitted.get(each, 0) >= own.last_sweep for each, own in all_totals)


def until_learned(replica: Replica, receipt: Receipt) -> Iterator[bool]:
    """Yields for as long as the events are not learned and visible here. The caller sleeps in between."""
    library = replica.library
    for partition, offset in receipt.items():
        while library.checkpoint(partition).offset < offset:
            yield True
    replica.catch_up()
    if LIBRARY in receipt:
        seen = replica.summary.ids_with_late_picks
        while seen and replica.summary.ids_with_late_picks == seen:
            yield True
            replica.catch_up()
        arrived = replica.summary.arrived
        while any(_has_yet_to_follow(totals, arrived) for totals in _all_totals(library)):
            yield True


def until_at_rest(replica: Replica) -> Iterator[bool]:
    """Yields until all that has been accepted so far is learned, with what the learners pass on from it."""
    library = replica.library
    while Staging(library.store).unapplied():
        yield True
    yield from until_passed_on(replica)


def until_passed_on(replica: Replica) -> Iterator[bool]:
    """Yields until the log is learned as far as it goes now, with what the learners pass on from it."""
    for _ in range(1 + PASSED_ON):
        with replica.waiters.waiting_for(ends := replica.library.log.ends()):  # Else the learners gather a batch first.
            yield from until_learned(replica, ends)


def feed_work(library: Library) -> int:
    """The batches of likes that are yet to be taken and dropped, and the examples that the feed's ranker is due.

    Those that wait for other people to act are no work.
    """
    queued = sum(totals.like_batches - totals.dropped_batches for totals in _all_totals(library))
    done = FEED_PROGRESS.get(library.store, ONLY) or FeedProgress()
    waiting = sum(done.seen.values()) - sum(done.released.values())
    return max(0, queued - waiting) + done.budget


def _accuracy(library: Library) -> Accuracy:
    errors = ERRORS.get(library.store, ONLY) or Errors()
    rmse = None if errors.rmse is None else errors.rmse * library.settings.scale.step
    return Accuracy(rmse, errors.tested, errors.drifts, clock.to_datetime(errors.drifted) if errors.drifted else None)


def _all_totals(library: Library) -> list[Totals]:
    return list(TOTALS.read(library.store, library.rating_partitions).values())


def _has_yet_to_follow(totals: Totals, arrived: int) -> bool:
    return totals.pending > 0 and totals.library_commit < arrived
