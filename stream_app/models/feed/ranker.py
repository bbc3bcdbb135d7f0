"""The ranker: a softmax regression that says which candidate a user will like."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.feed.parameters import FEED

Source = Literal["popular", "crowd", "similar", "taste"]

SIGNALS: dict[str, tuple[Source, float]] = {
    "likes": ("popular", 0.1),
    "trend": ("popular", 0.1),
    "broad": ("crowd", 0.2),
    "close": ("crowd", 0.1),
    "lately": ("crowd", 0.1),
    "together": ("crowd", 0.2),
    "nearest like": ("similar", 0.2),
    "three nearest likes": ("similar", 0.5),
    "mean like": ("similar", 0.2),
    "last likes": ("similar", 0.1),
    "taste": ("taste", 0.3),
}
"""Each signal's source, and its weight before anything is learned. These are set by hand, to serve both a site where
only the crowd tells and one where only content does."""

SOURCES: tuple[Source, ...] = ("popular", "crowd", "similar", "taste")

# Each signal has two weights: one for everyone, and one that fades as a user gives more likes.
DEFAULT_WEIGHTS = np.concatenate([[weight for _, weight in SIGNALS.values()], np.zeros(len(SIGNALS))])

_COSINE_UNIT = 0.1  # about the spread of the cosines between unrelated images
_TASTE_UNIT = 0.5
_NEWTON_STEPS = 8


def signals(
    popularity: Floats, votes: Floats, cosines: Floats, weights: Floats, lately: Floats, taste: Floats
) -> Floats:
    """(images, signals), each on a scale where 1 is a clear difference.

    `popularity` is (images, 2), `votes` (images, 4) and `cosines` (images, likes). `weights` and `lately` are (likes,).
    """
    likeness = np.zeros((len(cosines), 4))
    if cosines.shape[1]:
        nearest = np.sort(cosines, axis=1)[:, -3:]
        means = cosines @ np.column_stack([weights / weights.sum(), lately / lately.sum()]).astype(np.float32)
        likeness = np.column_stack([nearest[:, -1], nearest.mean(1), means])
    columns = np.log1p(popularity), np.log1p(votes / FEED.least_vote), likeness / _COSINE_UNIT, taste / _TASTE_UNIT
    return np.column_stack(columns).astype(np.float32)


def column(signal: str) -> int:
    return list(SIGNALS).index(signal)


def signal_weights(weights: Floats, likes: int) -> Floats:
    """The weight of each signal for a user with so many likes."""
    steady, fading = np.split(weights, 2)
    own: Floats = steady + fading * _newness(likes)
    return own


def by_source(contributions: Floats) -> Floats:
    """(images, sources): the sums of what each source's signals contribute."""
    membership = np.array([[source == each for each in SOURCES] for source, _ in SIGNALS.values()], np.float32)
    return contributions @ membership


class Example(NamedTuple):
    """Candidates as they stood for a user, of which the first `liked` are the ones that the user liked later.

    `features` is (candidates, weights). `offsets` has the log of how many candidates each row stands for.
    """

    features: Floats
    offsets: Floats
    liked: int


def example(candidates: Floats, liked: Keys, likes: int, weights: Floats, random: np.random.Generator) -> Example:
    """An example from the signals of all candidates. It keeps the `liked` rows, the best others, and a sample."""
    others = np.setdiff1d(np.arange(len(candidates)), liked)
    best_first = others[np.argsort(-candidates[others] @ signal_weights(weights, likes))]
    hard, easy = best_first[: FEED.hard_negatives], best_first[FEED.hard_negatives :]
    drawn = random.choice(easy, min(len(easy), FEED.sampled_negatives), replace=False)
    rows = candidates[np.concatenate([liked, hard, drawn])]
    offsets = np.zeros(len(rows), np.float32)
    offsets[len(rows) - len(drawn) :] = np.log(max(1, len(easy)) / max(1, len(drawn)))
    return Example(np.hstack([rows, rows * np.float32(_newness(likes))]), offsets, len(liked))


def fitted(examples: Sequence[Example]) -> Floats:
    """The most probable weights, by Newton's method, under a Gaussian prior about the defaults.

    Each example counts once, however many likes it has, so that no user outweighs another.
    """
    weights = DEFAULT_WEIGHTS
    if not examples:
        return weights
    features = np.concatenate([each.features for each in examples])
    offsets = np.concatenate([each.offsets for each in examples])
    sizes = np.array([len(each.features) for each in examples])
    starts = np.cumsum(sizes) - sizes
    observed = np.sum([each.features[: each.liked].mean(0) for each in examples], axis=0, dtype=float)

    def chances_and_loss(weights: Floats) -> tuple[Floats, float]:
        scores = features @ weights.astype(np.float32) + offsets
        peaks = np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - np.repeat(peaks, sizes))
        totals = np.add.reduceat(odds, starts)
        penalty = FEED.prior_precision / 2 * ((weights - DEFAULT_WEIGHTS) ** 2).sum()
        loss = (np.log(totals) + peaks).sum(dtype=float) - observed @ weights + penalty
        return odds / np.repeat(totals, sizes), float(loss)

    chances, loss = chances_and_loss(weights)
    for _ in range(_NEWTON_STEPS):
        weighted = chances[:, None] * features
        expected = np.add.reduceat(weighted, starts).astype(float)
        gradient = expected.sum(0) - observed + FEED.prior_precision * (weights - DEFAULT_WEIGHTS)
        curvature = weighted.T @ features - expected.T @ expected + FEED.prior_precision * np.eye(len(weights))
        step = np.linalg.solve(curvature, gradient)
        for length in 1, 0.3, 0.1, 0.03:  # A full step can overshoot where the softmax is nearly flat.
            next_chances, next_loss = chances_and_loss(weights - length * step)
            if next_loss < loss:
                weights, chances, loss = weights - length * step, next_chances, next_loss
                break
        else:
            break
    return weights


def _newness(likes: int) -> float:
    return float(1 / np.sqrt(1 + likes))
