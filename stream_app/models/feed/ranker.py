"""The ranker: a softmax regression that says which candidate a user will like."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys
from stream_app.models.feed.parameters import FEED

Source = Literal["popular", "crowd", "similar", "taste"]
SOURCES: tuple[Source, ...] = ("popular", "crowd", "similar", "taste")


class Signal(NamedTuple):
    """A signal's source, and its weights before anything is learned: for someone who `likes`, and one who `grades`."""

    source: Source
    likes: float
    grades: float = 0.0


SIGNALS = {
    "liked in hours": Signal("popular", 0.0),
    "liked in a day": Signal("popular", 0.05),
    "liked in a week": Signal("popular", 0.1),
    "liked in weeks": Signal("popular", 0.0),
    "liked ever": Signal("popular", 0.1),
    "together": Signal("crowd", 0.3),
    "close": Signal("crowd", 0.1),
    "recent": Signal("crowd", 0.1),
    "next": Signal("crowd", 0.1),
    "before": Signal("crowd", 0.1),
    "nearest likes": Signal("similar", 0.7),
    "mean like": Signal("similar", 0.2),
    "last likes": Signal("similar", 0.1),
    "taste": Signal("taste", 0.3, grades=FEED.odds_per_star),
}
"""The defaults are set by hand, to serve both a site where only the crowd tells and one where only content does."""

# Each signal has a weight for a regular, for a newcomer, and for someone who grades. A user is a mix of the three.
DEFAULT_WEIGHTS = np.array([(each.likes, each.likes, each.grades) for each in SIGNALS.values()]).T.ravel()
POPULARITY = slice(len(FEED.half_lives))
LIKENESS = slice(-4, -1)

_MEMBERSHIP = np.array([[signal.source == each for each in SOURCES] for signal in SIGNALS.values()], np.float32)
# That an image goes with a user's likes, looks like them or suits their taste never counts against it.
_IS_FREE = [signal.source == "popular" for signal in SIGNALS.values()] * 3
_COSINE_UNIT = 0.1  # about the spread of the cosines between unrelated images


def signals(popularity: Floats, shares: Floats, cosines: Floats, weights: Floats, taste: Floats) -> Floats:
    """(images, signals), each on a scale where 1 is a clear difference.

    `popularity` is (images, half-lives), `shares` (images, votes) and `cosines` (images, likes). `weights` (2, likes)
    are for all the likes and for the last.
    """
    likeness = np.zeros((len(cosines), 3))
    if cosines.shape[1]:
        nearest = np.sort(cosines, axis=1)[:, -3:].mean(1)
        likeness = np.column_stack([nearest, cosines @ (weights.T / weights.sum(1)).astype(np.float32)])
    votes = shares / FEED.least_vote / np.sqrt(popularity[:, -1:] + FEED.rare_below)
    columns = np.log1p(popularity), np.log1p(votes), likeness / _COSINE_UNIT, taste
    return np.column_stack(columns).astype(np.float32)


def mix(likes: int, low_ratings: int) -> Floats:
    """How far a user is a regular, a newcomer, and someone who grades: who gives low stars as well as high.

    >>> mix(likes=3, low_ratings=0).tolist(), mix(likes=3, low_ratings=40).round().tolist()
    ([0.5, 0.5, 0.0], [0.0, 0.0, 1.0])
    """
    newness, only_likes = 1 / np.sqrt(1 + likes), 0.5 ** (low_ratings / FEED.grading_half_life)
    return np.array([only_likes * (1 - newness), only_likes * newness, 1 - only_likes])


def signal_weights(weights: Floats, user_mix: Floats) -> Floats:
    """The weight of each signal for one user."""
    return user_mix @ weights.reshape(len(user_mix), -1)


def by_source(contributions: Floats) -> Floats:
    """(images, sources): the sums of what each source's signals contribute."""
    return contributions @ _MEMBERSHIP


class Example(NamedTuple):
    """The `signals` of candidates as they stood for a user, of which the first `liked` are those liked later.

    `offsets` has the log of how many candidates each row stands for. `copies` is the share of the later likes that are
    near copies of earlier ones.
    """

    signals: Floats
    offsets: Floats
    liked: int
    user_mix: Floats
    copies: float = 0.0


def example(candidates: Floats, liked: Keys, user_mix: Floats, weights: Floats, random: np.random.Generator) -> Example:
    """An example from the signals of all candidates. It keeps the `liked` rows, the best others, and a sample."""
    others = np.delete(np.arange(len(candidates)), liked)
    best_first = others[np.argsort(-candidates[others] @ signal_weights(weights, user_mix))]
    hard, easy = best_first[: FEED.hard_negatives], best_first[FEED.hard_negatives :]
    drawn = random.choice(easy, min(len(easy), FEED.sampled_negatives), replace=False)
    rows = candidates[np.concatenate([liked, hard, drawn])]
    offsets = np.zeros(len(rows), np.float32)
    offsets[len(rows) - len(drawn) :] = np.log(max(1, len(easy)) / max(1, len(drawn)))
    return Example(rows, offsets, len(liked), user_mix)


def aversion_to_copies(examples: Sequence[Example]) -> float:
    """How far pages should keep near copies apart, from 1 down to 0 where people like them, as a shop's variants."""
    share = sum(each.copies for each in examples) / (len(examples) + 1 / FEED.copies_half_life)
    return math.pow(0.5, share / FEED.copies_half_life)


def fitted(examples: Sequence[Example]) -> Floats:
    """The most probable weights, under a Gaussian prior about the defaults.

    Each example counts once, however many likes it has, so that no user outweighs another. A like may also be a whim,
    which no signal foretells. So no weight is bent to move hopeless likes up the tail, at a cost to the first page.
    """
    if not examples:
        return DEFAULT_WEIGHTS
    rows = [np.kron(each.user_mix.astype(np.float32), each.signals - each.signals.mean(0)) for each in examples]
    features, offsets = np.concatenate(rows), np.concatenate([each.offsets for each in examples])
    sizes = np.array([*map(len, rows)])
    starts = np.cumsum(sizes) - sizes
    counts = np.array([each.liked for each in examples])
    liked = np.concatenate([start + np.arange(count) for start, count in zip(starts, counts, strict=True)])
    owners = np.repeat(np.arange(len(examples)), counts)
    # The solver takes far fewer steps when each weight is in units of its own precision.
    scale = np.sqrt(len(examples) * features.var(0, dtype=float) + FEED.prior_precision)

    def loss_and_gradient(scaled: Floats, whim: float) -> tuple[float, Floats]:
        departure = scaled / scale - DEFAULT_WEIGHTS
        scores = features @ (scaled / scale).astype(np.float32) + offsets
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        likelihoods = np.logaddexp(scores[liked], np.log(whim), dtype=float)
        explained = np.exp(scores[liked] - likelihoods) / counts[owners]
        expected = np.exp(scores) * np.repeat(np.bincount(owners, explained).astype(np.float32), sizes)
        loss = FEED.prior_precision / 2 * departure @ departure - likelihoods @ (1 / counts[owners])
        return loss, (expected @ features - explained @ features[liked] + FEED.prior_precision * departure) / scale

    from scipy.optimize import minimize  # It takes 11 MB, and a query worker never fits.

    bounds = [(None if is_free else 0, None) for is_free in _IS_FREE]
    scaled = DEFAULT_WEIGHTS * scale
    for whim in 1e-300, FEED.whim:  # Without whims the loss is convex, which gives a safe start.
        scaled = minimize(loss_and_gradient, scaled, (whim,), "L-BFGS-B", jac=True, bounds=bounds, tol=1e-5).x
    weights: Floats = scaled / scale
    return weights
