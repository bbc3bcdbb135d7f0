"""Variational EM for the topics on a panel of raters, and the search for how many topics they bear out.

It works on a few dozen directions, so that every regression has a closed form, and with it a bound on the evidence.
A topic that only fits noise lowers that bound.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from stream_app.core.arrays import Floats, Keys
from stream_app.core.privacy import ENTRY_PEOPLE
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.topics import log_likelihoods


class Panel(NamedTuple):
    """Each rater's sufficient statistics, from their whitened features X and residuals y.

    `grams` has the upper triangle of X'X, `products` X'y (raters, directions), and `squares` y'y (raters,).
    `counts` are their numbers of ratings, and `variance` is the prior of a weight's variance between topics.
    """

    grams: Floats
    products: Floats
    squares: Floats
    counts: Floats
    variance: float

    def summed(self, masses: Floats) -> Floats:
        """(sums, directions, directions): the sums of X'X in which raters count by `masses` (raters, sums)."""
        sums: Floats = (masses.T.astype(self.grams.dtype) @ self.grams)[:, triangle(self.products.shape[1])[1]]
        return sums


@cache
def triangle(size: int) -> tuple[Keys, Keys]:
    """The flat places of a matrix's upper triangle, and the place in that triangle of each of the matrix's entries.

    >>> [each.tolist() for each in triangle(2)]
    [[0, 1, 3], [[0, 1], [1, 2]]]
    """
    rows, columns = np.triu_indices(size)
    places = np.zeros((size, size), np.int64)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return rows * size + columns, places


class Mixture(NamedTuple):
    """Topics in these `slots`: their `weights` (topics, directions), and the raters' `posteriors` (raters, topics).

    `precisions` (raters, topics) say how little noise each rater would have in each topic. `variances` are those of
    the weights between topics, by direction, and `bound` is that on the log evidence.
    """

    slots: Keys
    posteriors: Floats
    precisions: Floats
    weights: Floats
    variances: Floats
    bound: float

    @property
    def people(self) -> Floats:
        people: Floats = self.posteriors.sum(0)
        return people


def m_step(panel: Panel, masses: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """A regression for each topic, in which a rater counts by their entry in `masses` (raters, topics).

    Returns the weights (topics, directions) and their covariances (topics, directions, directions).
    """
    covariances = np.linalg.inv(panel.summed(masses) + np.diag(1 / variances))
    return np.vecdot(covariances, (masses.T @ panel.products)[:, None]), covariances


def misfits(panel: Panel, weights: Floats, covariances: Floats) -> Floats:
    """Each rater's expected sum of squared residuals under each topic, as (raters, topics)."""
    size = weights.shape[1]
    moments = (covariances + weights[:, :, None] * weights[:, None, :]) * (2 - np.eye(size))
    explained = panel.grams @ moments.reshape(len(weights), -1).T[triangle(size)[0]].astype(panel.grams.dtype)
    return (panel.squares[:, None] - 2 * panel.products @ weights.T + explained).clip(min=0)


def fitted(panel: Panel, slots: Keys, posteriors: Floats) -> Mixture:
    """The mixture that EM reaches from these posteriors. A topic that is left with too few people is retired."""
    bands = np.searchsorted(TASTE.topic_bands, np.arange(panel.products.shape[1]), side="right")
    variances = np.full(len(bands), panel.variance)
    counts = panel.counts[:, None]
    precisions = np.ones_like(counts)
    bound = -math.inf
    for _ in range(TASTE.em_rounds):
        weights, covariances = m_step(panel, posteriors * precisions, variances)
        shares = (posteriors.sum(0) + 1) / (len(posteriors) + len(slots))

        squares = misfits(panel, weights, covariances)
        joint = np.log(shares) + log_likelihoods(squares, counts)  # equations 4 and 5
        marginal = logsumexp(joint, axis=1, keepdims=True)
        posteriors = np.exp(joint - marginal)
        precisions = (counts + TASTE.own_scale_strength) / (squares + TASTE.own_scale_strength)

        doubts = covariances.diagonal(axis1=1, axis2=2) / variances
        divergence = (weights**2 / variances + doubts - 1 + np.log(variances)).sum()
        divergence -= np.linalg.slogdet(covariances).logabsdet.sum()
        before, bound = bound, float(marginal.sum() - divergence / 2)
        # MacKay's fixed point, with a prior that counts as one weight.
        sizes, freedoms = (np.bincount(bands, each.sum(0)) for each in (weights**2, 1 - doubts))
        variances = ((sizes + panel.variance) / (freedoms + 1))[bands]
        if bound - before < TASTE.em_tolerance:
            break

    mixture = Mixture(slots, posteriors, precisions, weights, variances, bound)
    is_too_small = len(slots) > 1 and round(mixture.people.min()) <= ENTRY_PEOPLE
    return _without(panel, mixture, int(mixture.people.argmin())) if is_too_small else mixture


def searched(panel: Panel, mixture: Mixture, most: int, margin: float) -> Mixture:
    """The mixture after trying it without each topic, and then with each topic split in two, up to the `most`.

    Twins merge, since the people of one pass to the other. A topic must add `margin` to the bound to be founded, and
    half of that to stay.
    """
    # A slot that has just been left is the last to be used again, so that its number does not change its meaning.
    free = np.setdiff1d(np.arange(most), mixture.slots).tolist()
    for slot in mixture.slots[np.argsort(mixture.people)]:
        if len(mixture.slots) > 1 and slot in mixture.slots:
            fewer = _without(panel, mixture, mixture.slots.tolist().index(slot))
            mixture = fewer if fewer.bound > mixture.bound - margin / 2 else mixture
    untried = mixture.slots[np.argsort(-mixture.people)].tolist()
    while untried and free:
        if (slot := untried.pop(0)) in mixture.slots:
            more = _split(panel, mixture, mixture.slots.tolist().index(slot), free[0])
            if len(more.slots) > len(mixture.slots) and more.bound > mixture.bound + margin:
                mixture = more
                untried += [slot, free.pop(0)]
    return mixture


def _without(panel: Panel, mixture: Mixture, topic: int) -> Mixture:
    """The mixture without a topic. Its people go to those that suit them next best."""
    weights = np.delete(mixture.weights, topic, axis=0)
    squares = misfits(panel, weights, np.zeros((1, 1, 1)))
    joint = np.log(np.delete(mixture.people, topic) + 1) + log_likelihoods(squares, panel.counts[:, None])
    return fitted(panel, np.delete(mixture.slots, topic), np.exp(joint - logsumexp(joint, axis=1, keepdims=True)))


def _split(panel: Panel, mixture: Mixture, topic: int, slot: int) -> Mixture:
    """The mixture with a topic's people divided where they disagree most beyond chance. The fewer get the new slot."""
    members = mixture.posteriors[:, topic]
    weights = mixture.weights[topic]
    spread = np.zeros((panel.grams.shape[1], len(weights)), panel.grams.dtype)  # X'X times the weights is grams @ this.
    spread[triangle(len(weights))[1], np.arange(len(weights))] = weights[:, None]
    pulls = panel.products - panel.grams @ spread
    masses = members / (panel.counts + TASTE.own_scale_strength)  # so that no one busy rater decides it
    excess = (pulls.T * masses) @ pulls - panel.summed(masses[:, None])[0]
    leaves = pulls @ np.linalg.eigh(excess).eigenvectors[:, -1] > 0
    posteriors = np.column_stack([mixture.posteriors, members * leaves])
    posteriors[leaves, topic] = 0
    split = fitted(panel, np.append(mixture.slots, slot), posteriors)
    if len(split.slots) > len(mixture.slots) and np.diff(members @ split.posteriors[:, [topic, -1]]) > 0:
        split.slots[[topic, -1]] = split.slots[[-1, topic]]
    return split
