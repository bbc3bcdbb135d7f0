"""The feed's cost and quality beside the `implicit` library, at a tenth of the likes and at all of them."""

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.photo_site import Site, User
from benchmarks.stage import Caller, bodies, milliseconds, staged
from stream_app.catalog.replica import Replica
from stream_app.core import clock
from stream_app.core.arrays import Floats
from stream_app.core.events import Rated
from stream_app.evaluation.feed.measures import PAGE
from stream_app.evaluation.feed.split import FEW_LIKES
from stream_app.evaluation.metrics import ndcg
from stream_app.feed.learner import FeedLearner
from stream_app.feed.recommendations import recommendations
from stream_app.learners.ratings import RatingLearner
from stream_app.library.publishing import publish
from stream_app.opening import open_library
from stream_app.photos.bursts import Photos
from stream_app.storage.sqlite.log import SqliteLog
from stream_app.storage.sqlite.store import SqliteStore
from stream_app.taste.m_step import MStep
from stream_app.taste.scores import Scorer

PEERS: dict[str, list[partial[Any]]] = {
    "ALS": [
        partial(AlternatingLeastSquares, factors=256, regularization=penalty, alpha=confidence, random_state=0)
        for penalty, confidence in [(100, 30), (30, 10), (30, 5)]
    ],
    "item-item": [partial(BM25Recommender, K=1000, B=length_weight) for length_weight in (0, 0.1, 0.2)],
}
"""Each peer's settings, about the best of a wider search on a smaller site. It gets the best of them in hindsight."""

LIKE, SHOWN = 1.0, 0.0  # what these ratings mean on the scale of likes

Row = tuple[int, int, float]
"""A user, an image and a rating."""


class Pages(NamedTuple):
    """The NDCG of each tested user's page, and its milliseconds by the clock and of the processor."""

    ndcg: Floats
    times: Floats
    cpu: Floats


def pages(recommend: Callable[[int], Sequence[int]], tested: list[User]) -> Pages:
    rows = []
    for number, user in enumerate(tested):
        start, cpu_start = time.perf_counter(), time.process_time()
        page = recommend(number)
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        rows.append((ndcg(np.isin(page, user.held_out), len(user.held_out), PAGE), 1000 * wall, 1000 * cpu))
    return Pages(*np.transpose(rows))


def percentiles(times: Floats) -> str:
    return "p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(times, [50, 99]))


def summary(own: Pages, tested: list[User]) -> str:
    few = np.array([len(user.known) <= FEW_LIKES for user in tested])
    error = own.ndcg.std() / np.sqrt(len(tested))
    quality = f"NDCG@{PAGE} {own.ndcg.mean():.3f} ± {error:.3f} ({own.ndcg[few].mean():.3f} up to {FEW_LIKES} likes)"
    return f"{quality}; {percentiles(own.times)} (CPU {percentiles(own.cpu)})"


def taken_over(caller: Caller) -> Replica:
    """Stops the service, as a store is open in one process at a time, and goes on with its library in this one."""
    caller.service.kill()
    data = caller.service.data
    replica = Replica(open_library(SqliteLog(data), SqliteStore(data)), data, Photos)
    feed_learner = FeedLearner(replica)
    while feed_learner.learn_likes():
        pass
    return replica


def feed(scorer: Scorer, user: int) -> list[int]:
    return [int(each.image) for each in recommendations(scorer, f"u{user}", PAGE).results]


def learn(caller: Caller, rows: list[Row]) -> str:
    """Sends the rows, 1,000 to a request, and waits until the rating learner has them. Returns what each cost."""
    batches = bodies(rows)
    start, cpu_start = time.perf_counter(), caller.cpu_seconds()
    for number, body in enumerate(batches, 1):
        caller.send("POST", f"ratings?wait={number % 100 == 0 or number == len(batches)}", body)
    wall, cpu = time.perf_counter() - start, caller.cpu_seconds() - cpu_start
    return f"{1e6 * wall / len(rows):.0f} us (CPU {1e6 * cpu / len(rows):.0f} us)"


def learn_here(replica: Replica, rows: list[Row]) -> str:
    """Takes the rows through the two learners that a like must pass, with nothing beside them."""
    library = replica.library
    rating_learner, feed_learner = RatingLearner(replica, 0), FeedLearner(replica)
    now = clock.stamp()
    publish(library, [Rated(user=f"u{user}", image=str(image), rating=value, time=now) for user, image, value in rows])
    start = time.process_time()
    while entries := library.log.read(0, rating_learner.checkpoint.offset, len(rows), timeout=0):
        rating_learner.learn(entries)
    between = time.process_time()
    while feed_learner.learn_likes():
        pass
    first, second = 1e6 * np.diff([start, between, time.process_time()]) / len(rows)
    return f"{first:.0f} us of CPU in the rating learner, and {second:.0f} us in the feed's"


def deferred_work(replica: Replica) -> str:
    """Does and times the work that waits for an idle moment."""
    feed_learner, m_step = FeedLearner(replica), MStep(replica)

    def seconds(step: Callable[[], bool]) -> float:
        start = time.process_time()
        while step():
            pass
        return time.process_time() - start

    return f"CPU: the M steps {seconds(m_step.step):.1f} s, the ranker's window {seconds(feed_learner.train):.1f} s"


def interleaved(users: list[User], first: int, random: np.random.Generator) -> list[Row]:
    """The known likes of these users, who are numbered from `first`, in random order."""
    rows = [(number, image, LIKE) for number, user in enumerate(users, first) for image in user.known.tolist()]
    return [rows[row] for row in random.permutation(len(rows))]


def compare(own: Pages, users: list[User], tested: list[User], images: int) -> None:
    """Fits the peers to the likes of all the users. They run in this process, on one thread, and store nothing."""
    starts = np.cumsum([0, *(len(user.known) for user in users)])
    columns = np.concatenate([user.known for user in users])
    likes = csr_matrix((np.ones(len(columns)), columns, starts), (len(users), images))
    rows = [likes[number] for number in range(len(tested))]

    def tried(setting: partial[Any]) -> tuple[Pages, float, str]:
        model = setting(num_threads=1)
        start = time.process_time()
        model.fit(likes, show_progress=False)
        seconds = time.process_time() - start
        theirs = pages(lambda number: model.recommend(number, rows[number], N=PAGE)[0], tested)
        return theirs, seconds, str(setting.keywords)

    for name, settings in PEERS.items():
        trials = [tried(setting) for setting in settings]
        theirs, seconds, setting = max(trials, key=lambda trial: trial[0].ndcg.mean())
        print(f"  {name:11}{summary(theirs, tested)}; a fit takes {seconds:.1f} s of CPU")
        print(f"  {'':11}{setting}, the best of {[round(float(trial[0].ndcg.mean()), 3) for trial in trials]}")
        quality, slowness = own.ndcg.mean() / theirs.ndcg.mean(), np.median(own.cpu) / np.median(theirs.cpu)
        print(f"  {'':11}Eyeful has {quality:.2f}x its NDCG, and takes {slowness:.1f}x the CPU", flush=True)
    popular = np.argsort(-np.bincount(columns))[:2000]
    theirs = pages(lambda number: popular[~np.isin(popular, tested[number].known)][:PAGE], tested)
    print(f"  popularity NDCG@{PAGE} {theirs.ndcg.mean():.3f}", flush=True)


def heavy_user(replica: Replica, user: int) -> str:
    scorers = [Scorer(replica) for _ in range(5)]
    first, again = (np.median(milliseconds(lambda scorer: feed(scorer, user), scorers)) for _ in range(2))
    return f"a feed {first:.0f} ms, and {again:.0f} ms from the cache"


def measure(caller: Caller, rows: list[Row], users: list[User], tested: list[User], images: int) -> None:
    """Prints the cost of these last likes, and the feed's figures after them.

    It stops the service half way, so that each part's cost shows by itself.
    """
    served = len(rows) * 7 // 10
    print(f"  a like, over HTTP: {learn(caller, rows[:served])}")
    busy = milliseconds(lambda user: caller.get("recommendations", user=f"u{user}", n=PAGE), range(len(tested) // 5))
    print(f"  a feed, over HTTP, while the learners go on: {percentiles(busy)}", flush=True)
    replica = taken_over(caller)
    print(f"  a like, in this process: {learn_here(replica, rows[served:])}")
    print(f"  deferred {deferred_work(replica)}", flush=True)
    own = pages(partial(feed, Scorer(replica)), tested)  # Each user is asked once, so none is in the cache.
    print(f"  Eyeful     {summary(own, tested)}", flush=True)
    compare(own, users, tested, images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000, help="there are ten times as many likes")
    parser.add_argument("--tested", type=int, default=1000, help="the users whose feeds are measured")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    threadpool_limits(1)
    warnings.simplefilter("ignore", ParameterWarning)  # BM25 warns of a matrix that it has made itself.
    size, random = options.images, np.random.default_rng(options.seed)
    site = Site(size, options.seed)
    first, later = site.users(size), site.users(9 * size)
    tested = first[: options.tested]  # the same at both sizes
    users: list[User] = []

    with staged("embedded", options=["--scale", "likes"]) as caller:
        caller.add(site.vectors)
        caller.rest()
        for joining in first, later:
            rows = interleaved(joining, len(users), random)
            users += joining
            if earlier := rows[:-size]:
                learn(caller, earlier)
            print(f"{sum(len(user.known) for user in users):,} likes by {len(users):,} users of {size:,} images")
            measure(caller, rows[-size:], users, tested, size)
            caller = caller.restarted()

        heavy = {"likes": (len(users), LIKE), "showings": (len(users) + 1, SHOWN)}
        for user, rating in heavy.values():
            images = random.permutation(size)[: size // 2].tolist()
            learn(caller, [(user, image, LIKE if row < 40 else rating) for row, image in enumerate(images)])
        replica = taken_over(caller)
        for name, (user, _) in heavy.items():
            print(f"one user with {size // 2:,} {name}: {heavy_user(replica, user)}")


if __name__ == "__main__":
    main()
