"""Tastes in images and in words: each topic's, and one person's."""

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats
from stream_app.core.records import Record
from stream_app.encoders.prompts import WORDS
from stream_app.models.taste.model import History
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.variety import showcase
from stream_app.ranking.view import View
from stream_app.taste.scores import Scorer
from stream_app.users.tables import TOTALS


class Topic(Record, frozen=True):
    """A topic of taste.

    `topic` is its place in a user's `topics`. `share` is of all users, each split as their ratings are.
    """

    topic: int
    share: float
    best: list[str]
    worst: list[str]


def topics(replica: Replica, count: int) -> list[Topic]:
    """The active topics, the largest first."""
    model = replica.model
    all_totals = TOTALS.read(replica.library.store, replica.library.rating_partitions)
    if not model.topics.masses.any():
        return []
    shares = np.sum([totals.shares for totals in all_totals.values()], axis=0).clip(min=0)
    users = np.where(model.topics.active, shares, 0)

    listed = []
    for slot in np.argsort(-users, kind="stable").tolist():
        if model.topics.active[slot]:
            weights = model.topics.weights[:, slot]
            share = float(users[slot] / (users.sum() or 1))
            best = favourites(replica, model.centre, weights, count)
            worst = favourites(replica, model.centre, -weights, count)
            listed.append(Topic(slot, share, best, worst))
    return listed


def favourites(replica: Replica, centre: Floats, weights: Floats, count: int) -> list[str]:
    """The images that these weights score highest, without near copies."""
    view = View(replica)
    view.fold_bursts(known=np.zeros(0, np.int64))
    keys = view.candidates(weights, count, "taste")
    features = replica.catalog.taste_features(keys, centre)
    scores = features @ weights
    rows = showcase(scores / (abs(scores).max(initial=0) or 1), features, np.full(len(keys), np.nan), count)
    return [replica.catalog.ids[keys[row]] for row in rows]


class Leaning(Record, frozen=True):
    """What a person leans toward or away from, the strongest first. Only an encoder with directions gives `words`."""

    words: list[str]
    images: list[str]


class Portrait(Record, frozen=True):
    """What a person likes `more` and `less` than is usual, going by so many `ratings`."""

    ratings: int
    more: Leaning
    less: Leaning


def portrait(scorer: Scorer, user: str, count: int) -> Portrait:
    taste, own = scorer.taste_of(user)
    replica = scorer.replica
    if not own.given.any():
        return Portrait(len(own.rated), Leaning([], []), Leaning([], []))
    centre = taste.model.centre
    departure = taste.direction - taste.model.shared.weights

    def leaning(direction: Floats) -> Leaning:
        return Leaning(_words(replica, own, centre, direction), favourites(replica, centre, direction, count))

    return Portrait(len(own.rated), leaning(departure), leaning(-departure))


def _words(replica: Replica, own: History, centre: Floats, direction: Floats) -> list[str]:
    """The words whose images lie furthest along the direction, of those that fit some images that the person rated."""
    directions = replica.directions
    if directions is None:
        return []
    catalog = replica.catalog
    rated = own.images[own.given][-TASTE.described_images :]
    sample = np.arange(0, len(catalog), 1 + len(catalog) // TASTE.described_images)
    keys = np.union1d(sample[catalog.live(sample)], rated)
    cosines = catalog.vectors(keys) @ directions.words.T
    fits = cosines > np.maximum(TASTE.word_cosine, cosines.mean(0) + TASTE.word_margin)
    scores = catalog.taste_projections(keys, centre, direction)
    means = (scores - scores.mean()) @ fits / fits.sum(0).clip(min=1)
    means[fits[np.isin(keys, rated)].sum(0) < TASTE.word_ratings] = 0
    enough = max(TASTE.word_lead, TASTE.word_share * means.max())
    words = list(WORDS)
    return [words[column] for column in np.argsort(-means)[: TASTE.words] if means[column] >= enough]
