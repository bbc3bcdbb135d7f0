"""One person's taste, in photos and in words."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.records import Record
from stream_app.encoders.prompts import WORDS
from stream_app.models.taste.model import History
from stream_app.models.taste.parameters import TASTE
from stream_app.queries.scores import Scorer
from stream_app.queries.topics import favourites
from stream_app.replica.follower import Replica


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
