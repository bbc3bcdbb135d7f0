"""Tastes in images and in words: each topic's, and one person's."""

from collections import Counter
from itertools import chain
from string import ascii_uppercase

import numpy as np

from stream_app.catalog.field_index import Group
from stream_app.catalog.replica import Replica
from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.core.records import Record
from stream_app.encoders.prompts import WORDS
from stream_app.models.taste import words
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.variety import showcase
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Scorer

NAMING_WORDS = 3


class Topic(Record, frozen=True):
    """A topic of taste.

    `topic` is its place in a user's `topics`. Its `share` is of all who have rated, which makes about so many `people`.
    It `likes` and `dislikes` those subjects more than others do.
    """

    topic: int
    name: str
    share: float
    people: int
    likes: list[str]
    dislikes: list[str]
    best: list[str]
    worst: list[str]


def topics(replica: Replica, count: int, wanted: Filter | None = None) -> list[Topic]:
    """The topics, the largest first. Where people do not fall into groups, the only one is the shared taste."""
    model = replica.model
    if not model.has_a_crowd:
        return []
    rated = model.shared.rated[:: 1 + len(model.shared.rated) // TASTE.described_images]
    rated = rated[View(replica, wanted).live(rated)]
    vocabulary, shows = _subjects(replica, rated)
    features = replica.catalog.taste_features(rated, model.centre)
    shared = model.shared.scores(rated, features)
    shared -= shared.sum() / max(1, len(shared))

    def described(slot: int) -> Topic:
        weights = model.topics.weights[:, slot] if model.topics.are_several else model.shared.weights
        departures = features @ weights
        high = shared + features @ model.topics.weights[:, slot]
        likes, dislikes = (
            [vocabulary[word] for word in words.favoured(shows, sign * high, sign * departures, TASTE.topic_word_noise)]
            for sign in (1, -1)
        )
        name = _name(slot, likes, dislikes) if model.topics.are_several else "Everyone"
        share = float(model.topics.shares[slot])
        best, worst = (favourites(View(replica, wanted), model.centre, sign * weights, count) for sign in (1, -1))
        return Topic(slot, name, share, round(share * model.raters), likes, dislikes, best, worst)

    return sorted(map(described, model.topics.slots.tolist()), key=lambda topic: -topic.share)


def favourites(view: View, centre: Floats, weights: Floats, count: int) -> list[str]:
    """The images that these weights score highest, without near copies."""
    replica = view.replica
    view.fold_bursts(known=np.zeros(0, np.int64))
    keys = view.candidates(weights, count, "taste")
    features = replica.catalog.taste_features(keys, centre)
    scores = features @ weights
    rows = showcase(scores / (abs(scores).max(initial=0) or 1), features, np.full(len(keys), np.nan), count)
    return [replica.catalog.ids[keys[row]] for row in rows]


class Leaning(Record, frozen=True):
    """What a person leans toward or away from, the strongest first. `words` need their ratings to bear them out."""

    words: list[str]
    images: list[str]


class Membership(Record, frozen=True):
    """The probability that a person belongs to a topic."""

    topic: int
    probability: float


class Portrait(Record, frozen=True):
    """What a person likes `more` and `less` than is usual, going by so many `ratings`.

    `topics` are those that describe them better than the shared taste does, the likeliest first.
    """

    ratings: int
    more: Leaning
    less: Leaning
    topics: list[Membership]


def portrait(scorer: Scorer, user: str, count: int, wanted: Filter | None = None) -> Portrait:
    taste, own = scorer.taste_of(user)
    replica = scorer.replica
    if not own.given.any():
        return Portrait(len(own.rated), Leaning([], []), Leaning([], []), [])
    model = taste.model
    start = max(taste.start, len(own.images) - TASTE.described_images)
    recent = scorer.with_features(own.rows(slice(start, None)), taste)
    vocabulary, shows = _subjects(replica, recent.images)
    shows &= View(replica, wanted).live(recent.images)[:, None]
    residuals, _ = model.unexplained(recent)
    residuals -= residuals.sum() / (len(residuals) + TASTE.offset_strength)

    def leaning(sign: int) -> Leaning:
        counted = shows & (recent.given | (sign > 0))[:, None]  # A sampled negative is no dislike.
        found = words.favoured(counted, sign * recent.ratings, sign * residuals, taste.correction.noise)
        images = favourites(View(replica, wanted), model.centre, sign * (taste.direction - model.shared.weights), count)
        return Leaning([vocabulary[word] for word in found], images)

    evidence = model.evidence(recent)
    theta = model.topics.posterior(evidence, TASTE.outsiders)
    fits = (evidence >= TASTE.fitting_evidence) & (theta >= TASTE.outsiders)
    memberships = [Membership(slot, float(theta[slot])) for slot in np.argsort(-theta).tolist() if fits[slot]]
    return Portrait(len(own.rated), leaning(1), leaning(-1), memberships)


def _subjects(replica: Replica, images: Keys) -> tuple[list[str], Mask]:
    """A vocabulary, and which of its words each image shows. For an encoder that knows no words, it is their tags."""
    if replica.directions:
        return [*WORDS], words.subjects(replica.catalog.vectors(images) @ replica.directions.words.T)
    texts: dict[Group, str] = {}
    tags = replica.catalog.fields.groups("tags", images, texts)
    common = [tag for tag, _ in Counter(chain.from_iterable(tags)).most_common(len(WORDS))]
    shows = np.array([[tag in own for tag in common] for own in map(set, tags)], bool)
    return [texts[tag] for tag in common], shows.reshape(len(images), len(common))


def _name(slot: int, likes: list[str], dislikes: list[str]) -> str:
    name = ", ".join(likes[:NAMING_WORDS] or [f"no {word}" for word in dislikes[:NAMING_WORDS]])
    return name[:1].upper() + name[1:] or f"Taste {ascii_uppercase[slot]}"
