"""The feed's learner. It takes in the changed likes, and fits the ranker to examples from them."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.catalog.tables import SUMMARY, Summary
from stream_app.core import clock
from stream_app.core.arrays import Keys, is_among
from stream_app.core.privacy import STEP_PEOPLE, Step
from stream_app.feed.candidates import Candidates, Crowd
from stream_app.feed.ledger import learn_likes
from stream_app.feed.tables import (
    FEED_PROGRESS,
    LIKE_CHANGES,
    RANKER,
    TRENDS,
    USER_KEY,
    FeedProgress,
    LikeChanges,
    RankerWeights,
)
from stream_app.library.tables import ONLY
from stream_app.library.transaction import Transaction
from stream_app.models.feed import ranker
from stream_app.models.feed.likes import LIKE
from stream_app.models.feed.newest import NewestLikers
from stream_app.models.feed.parameters import FEED
from stream_app.models.feed.popularity import Trends, decay
from stream_app.ranking.view import View
from stream_app.storage.partitions import FEED_PARTITION
from stream_app.taste.histories import personal_history
from stream_app.users.activity import activity_of
from stream_app.users.roster import sample_raters
from stream_app.users.tables import TOTALS

TASTE_RATINGS = 150  # An example's taste is solved from so many ratings at most, which bounds its cost.
# Those with more low ratings than this are costly examples, with many later likes in each, so fewer are taken.
LONG_GRADING = 15
FEWEST_GRADERS = 250


def example_of(
    replica: Replica, crowd: Crowd, user: int, random: np.random.Generator, cut: int | None = None
) -> ranker.Example | None:
    """An example from this user, unless none of their later likes was a candidate.

    With a `cut`, it is the feed as it stood at the user's first like from that second on. Of the others, half are from
    near the end of the user's likes, and half from anywhere on a log scale, to stand for newcomers.
    """
    scale = replica.library.settings.scale
    activity = activity_of(replica.library, user)
    activity = activity.rows(replica.live(activity.images))
    liked = np.flatnonzero(activity.strengths(scale))
    seconds = activity.times[liked] // clock.SECOND
    if not len(liked):
        return None
    if cut is not None:
        known = min(int(seconds.searchsorted(cut)), len(liked) - 1)
    elif random.random() < 0.5:
        known = int(random.integers(len(liked) * 2 // 3, len(liked)))
    else:
        known = int((len(liked) + 1) ** random.random()) - 1
    before = activity.rows(slice(liked[known]))
    chance = max(FEWEST_GRADERS / max(1, _room(crowd.trends)), LONG_GRADING / max(1, before.low_ratings(scale)))
    if chance < 1 and random.random() > chance:
        return None

    model = replica.model
    taste = model.personalised(personal_history(replica, before, user, model, TASTE_RATINGS))
    candidates = Candidates(replica, crowd, user, before, taste, None if cut is None else seconds.item(known))
    images = candidates.gather(View(replica, without=before.images), count=1, roughly=True)
    rows = np.flatnonzero(is_among(images, activity.images[liked[known:]]))
    if not 0 < len(rows) < len(images):
        return None
    described = candidates.describe(images, without=crowd.likes_of(user))
    # What is popular now says nothing of likes from long ago, so these must not teach that it never does.
    described.signals[:, ranker.POPULARITY] *= decay(crowd.trends.time - seconds[known:].astype(float)).mean(0)
    example = ranker.example(described.signals, rows, candidates.mix, crowd.weights, random)
    return example._replace(copies=float(described.is_copy[rows].mean()))


LIKES_PER_COMMIT = 90_000
BATCHES_PER_READ = 100
LIKES_PER_EXAMPLE = 5  # So many changed likes pay for one example, which keeps the cost of a like constant.
EXAMPLES_PER_RATER = 2  # A small crowd fills only so much of the window.
EXAMPLES_PER_STEP = 10
EXAMPLES_PER_FIT = 200
LEAST_NEW_SHARE = 0.05  # When no more examples are due, this share of the window must be new for a fit.


class FeedLearner:
    """The writer of the feed partition. It runs beside the library's learner, and is fenced in the same way.

    The ranker is fitted to a window of examples, which is in memory alone and is filled again after a restart.
    """

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._library = replica.library
        self._store = replica.library.store
        self._checkpoint = self._library.checkpoint(FEED_PARTITION)
        self._progress = FEED_PROGRESS.get(self._store, ONLY) or FeedProgress()
        self._window: deque[tuple[int, ranker.Example | None]] = deque(maxlen=FEED.window)
        self._newest = NewestLikers()
        self._unfitted = 0
        self._random = np.random.default_rng(self._checkpoint.commits)

    def learn_likes(self) -> bool:
        """Takes the next queued likes into the crowd, and tells whether there were any."""
        progress = self._with_new_batches(self._progress)
        transaction = Transaction(self._store, FEED_PARTITION, self._checkpoint)
        taken = dict(progress.batches)
        batches: list[LikeChanges] = []
        size = 0
        for partition, number, batch in self._queued(progress.batches, progress.released):
            batches.append(batch)
            taken[partition] = number + 1
            size += len(batch.likes) // LIKE.itemsize
            if size >= LIKES_PER_COMMIT:
                break
        if not batches:
            if progress != self._progress:
                self._commit(transaction, progress)
            return False

        users = np.frombuffer(b"".join(batch.users for batch in batches), USER_KEY).astype(np.int64)
        changes = np.frombuffer(b"".join(batch.likes for batch in batches), LIKE)
        given = changes["strength"] > 0
        self._newest.add(users[given], changes["time"][given])
        self._replica.catch_up()
        trends = self._launched(transaction[TRENDS][ONLY] or Trends(), changes["time"][given])
        trends = learn_likes(transaction, trends, users, changes, clock.stamp() // clock.SECOND)
        transaction[TRENDS][ONLY] = trends

        self._forget(users[changes["strength"] == 0])
        room = _room(trends)
        paid = max(1, len(changes) // LIKES_PER_EXAMPLE) if len(changes) else 0
        earned = max(paid, room - len(self._window) - self._progress.budget)
        self._commit(transaction, progress.replace(batches=taken, budget=min(progress.budget + earned, max(room, 1))))
        return True

    def train(self) -> bool:
        """Adds a few examples to the ranker's window, and tells whether any were due."""
        budget = self._progress.budget
        if budget <= 0:
            return False
        self._replica.catch_up()
        crowd = Crowd(self._replica)
        room = _room(crowd.trends)
        users = sample_raters(self._library, min(budget, room, EXAMPLES_PER_STEP), self._random)
        for anyone in users:
            user, cut = self._newest.drawn(crowd.trends.likes, room, self._random) or (anyone, None)
            self._window.append((user, example_of(self._replica, crowd, user, self._random, cut)))
        while len(self._window) > room:
            self._window.popleft()
        self._unfitted += len(users)
        budget = max(budget - len(users), room - len(self._window)) if users else 0

        transaction = Transaction(self._store, FEED_PARTITION, self._checkpoint)
        # After a restart, the stored weights stand until the window is full again. The defaults do not wait for that.
        is_enough = len(self._window) == room or transaction[RANKER][ONLY] is None
        least = (EXAMPLES_PER_FIT if is_enough else np.inf) if budget else LEAST_NEW_SHARE * room
        if self._unfitted >= least:
            examples = [example for _, example in self._window if example]
            weights = ranker.fitted(examples).tolist()
            transaction[RANKER][ONLY] = RankerWeights(weights, ranker.aversion_to_copies(examples), len(examples))
            self._unfitted = 0
        self._commit(transaction, self._progress.replace(budget=budget))
        return True

    def _with_new_batches(self, progress: FeedProgress) -> FeedProgress:
        """The progress with all queued batches seen. They are released, unless tokens could tell whose they are."""
        all_totals = TOTALS.read(self._store, self._library.rating_partitions)
        queued = {partition: totals.like_batches for partition, totals in all_totals.items() if totals.like_batches}
        erasures = sum(totals.erasures for totals in all_totals.values())
        if (queued, erasures) == (progress.seen, progress.step.erasures):
            return progress
        if (SUMMARY.get(self._store, ONLY) or Summary()).has_tokens:
            step = progress.step
            batches = self._queued(progress.batches | progress.seen, queued)
            while not step.is_due(erasures):
                if not (found := next(batches, None)):
                    return progress.replace(seen=queued, step=step)
                step = step.joined(np.unique(np.frombuffer(found[-1].users, USER_KEY)).tolist())
        return progress.replace(released=queued, seen=queued, step=Step(erasures=erasures))

    def _queued(self, starts: Mapping[int, int], ends: Mapping[int, int]) -> Iterator[tuple[int, int, LikeChanges]]:
        """The batches in these ranges, with their partitions and numbers. The partitions take turns to go first."""
        partitions = [*ends]
        first = self._checkpoint.commits % max(1, len(partitions))
        for partition in partitions[first:] + partitions[:first]:
            keys = ((partition, number) for number in range(starts.get(partition, 0), ends[partition]))
            while some := list(islice(keys, BATCHES_PER_READ)):
                for (_, number), batch in sorted(LIKE_CHANGES.read(self._store, some).items()):
                    yield partition, number, batch

    def _launched(self, trends: Trends, seconds: Keys) -> Trends:
        """The trends with the launch that likes at these times show. A log of the past that is imported shows none."""
        catalog = self._replica.catalog
        if len(seconds := seconds[seconds + 1 < (trends.launched or np.inf)]):
            first_image = np.fmin.reduce(catalog.fields.dates("added", catalog.live_keys()), initial=np.inf)
            if len(live := seconds[seconds + 1 > first_image / clock.SECOND]):
                return trends.replace(launched=int(live.min()) + 1)
        return trends

    def _forget(self, users: Keys) -> None:
        """Drops the examples of users who have taken a like back, so that the next fit knows nothing of it."""
        self._newest.forget(users)
        if gone := set(users.tolist()):
            self._unfitted = FEED.window
            self._window = deque((each for each in self._window if each[0] not in gone), maxlen=FEED.window)

    def _commit(self, transaction: Transaction, progress: FeedProgress) -> None:
        transaction[FEED_PROGRESS][ONLY] = progress
        self._checkpoint = transaction.commit()
        self._progress = progress


def _room(trends: Trends) -> int:
    """The window's size. With fewer than five users the ranker is not trained, as it would reveal their likes."""
    return min(FEED.window, EXAMPLES_PER_RATER * trends.users) if trends.users >= STEP_PEOPLE else 0
